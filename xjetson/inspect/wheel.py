"""What a wheel says of itself: its name and tags, and its metadata."""

import re
from dataclasses import dataclass
from pathlib import Path

from xjetson.errors import UsageError

METADATA = re.compile(r"[^/]+\.dist-info/(WHEEL|METADATA)")
MAX_TAGS = 1000

_NAME = re.compile(
    r"(?P<name>[\w.]+)-(?P<version>v?\d[\w.!+]*)(-\d[\w.]*)?-"
    r"(?P<tags>[a-z]{2}\w*(\.\w+)*-\w+(\.\w+)*-\w+(\.\w+)*)\.whl",
    re.ASCII,
)
_COPY_MARK = re.compile(r"( ?\(\d+\)| - Copy( \(\d+\))?| copy( \d+)?|[- ]\d+)?\.whl(\.\w+)?$", re.I)

Tag = tuple[str, str, str]


@dataclass(frozen=True)
class Wheel:
    name: str
    version: str
    tags: tuple[Tag, ...]
    """Python, ABI and platform, from the file's name as pip takes them."""
    requires_python: str | None = None
    requires_dist: tuple[str, ...] = ()
    proper_name: str | None = None
    """What the file must be called for pip to take it, if it is called otherwise."""


def _fields(text: bytes) -> dict[str, list[str]]:
    head = re.split(r"\r?\n\r?\n", text.decode("utf-8-sig", "replace"), maxsplit=1)[0]
    fields: dict[str, list[str]] = {}
    for key, value in re.findall(r"^([\w-]+):(.*(?:\n[ \t].*)*)", head, re.MULTILINE):
        fields.setdefault(key.lower(), []).append(" ".join(value.split()))
    return fields


def _expand(tags: str) -> tuple[Tag, ...]:
    pythons, abis, platforms = (part.split(".") for part in tags.lower().split("-"))
    every = ((python, abi, plat) for python in pythons for abi in abis for plat in platforms)
    return tuple(tag for tag, _ in zip(every, range(MAX_TAGS), strict=False))


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _own_name(folder: str, tags: list[str]) -> str:
    """The file name that the wheel's builder gave it."""
    columns = zip(*(tag.split("-") for tag in tags), strict=False)
    joined = "-".join(".".join(dict.fromkeys(column)) for column in columns)
    name, _, version = folder.removesuffix(".dist-info").rpartition("-")
    return f"{name.replace('-', '_')}-{version}-{joined}.whl"


def read_wheel(path: Path, texts: dict[str, bytes]) -> Wheel:
    """`texts` holds the members that `METADATA` matches."""
    folders = sorted({name.split("/")[0] for name in texts if METADATA.fullmatch(name)})
    if len(folders) != 1 or any(f"{folders[0]}/{n}" not in texts for n in ("WHEEL", "METADATA")):
        raise UsageError(
            f"{path} is a zip file but no wheel: it does not have one .dist-info folder with "
            "WHEEL and METADATA.",
            "If the wheel is inside it, unzip it; otherwise build or download the wheel again.",
        )
    folder = folders[0]
    metadata = _fields(texts[f"{folder}/METADATA"])
    unmarked = _COPY_MARK.sub(".whl", path.name.replace("%2B", "+"))
    own = _own_name(folder, _fields(texts[f"{folder}/WHEEL"]).get("tag", []))
    for match in map(_NAME.fullmatch, (path.name, unmarked, own)):
        if match and canonical(folder).startswith(f"{canonical(match['name'])}-"):
            return Wheel(
                name=match["name"],
                version=match["version"],
                tags=_expand(match["tags"]),
                requires_python=metadata.get("requires-python", [""])[0] or None,
                requires_dist=tuple(metadata.get("requires-dist", ())),
                proper_name=match[0] if match[0] != path.name else None,
            )
    raise UsageError(
        f"{path} has no wheel's name, and its WHEEL file gives no tags.",
        "Build or download the wheel again.",
    )
