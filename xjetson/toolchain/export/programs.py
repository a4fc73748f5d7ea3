"""The release's x86 programs, made to run on any host through the release's own libraries."""

import posixpath
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from xjetson.catalog.targets import TRIPLE
from xjetson.toolchain.export.plan import Plan, Text, copy_of, render
from xjetson.toolchain.tools import LIBRARIES, LOADER

FOLDER = "x86"
"""It lies beside bin/, because gcc looks for its own files from the folder above its program."""
_SCRIPTS = {
    rf"{TRIPLE}-(gcc|g\+\+|cpp)(-[\d.]+)?": "gcc",
    rf"{TRIPLE}-(ld(\.\w+)?|gold)": "ld",
    "lto-wrapper": "lto-wrapper",
    "nvcc": "nvcc",
}


@dataclass(frozen=True)
class Binary:
    is_program: bool
    needed: tuple[str, ...]
    run_path: tuple[str, ...]


@cache
def x86_binary(path: Path) -> Binary | None:
    """None for any file but a dynamically linked x86-64 program or library."""
    with path.open("rb") as file:
        header = file.read(20)
        if not (header.startswith(b"\x7fELF") and header[18:] == b"\x3e\x00"):
            return None

        from elftools.elf.dynamic import DynamicSection
        from elftools.elf.elffile import ELFFile

        elf = ELFFile(file)
        dynamic = elf.get_section_by_name(".dynamic")
        if not isinstance(dynamic, DynamicSection):
            return None
        tags = [vars(tag) for tag in dynamic.iter_tags()]
        return Binary(
            is_program=elf.get_section_by_name(".interp") is not None,
            needed=tuple(tag["needed"] for tag in tags if "needed" in tag),
            run_path=tuple(
                folder
                for tag in tags
                for folder in (tag.get("runpath") or tag.get("rpath") or "").split(":")
                if folder
            ),
        )


def launcher(path: str, script: str, program: str = "") -> Text:
    """The file at `path` that runs scripts/`script`.sh for `program`."""
    up = "/".join([".."] * path.count("/"))
    return Text(render("launcher.sh", up=up, script=script, program=program), True)


def _libraries(tree: Path, path: Path, found: dict[str, Path]) -> bool:
    """Add all that the binary `path` loads to `found`. False if the tree lacks one of them."""
    binary = x86_binary(path)
    if binary is None:
        return False
    folders = [
        Path(folder.replace("$ORIGIN", str(path.parent)) if "$" in folder else f"{tree}/{folder}")
        for folder in (*binary.run_path, LIBRARIES)
    ]
    for name in binary.needed:
        if name not in found:
            library = next((f / name for f in folders if (f / name).is_file()), None)
            if library is None:
                return False
            found[name] = library.resolve()
            if not _libraries(tree, found[name], found):
                return False
    return True


def x86_files(tree: Path, real: Path, path: str, program: str) -> Plan | None:
    """A launcher at `path` for the file `real` of the root, which is copied to `program`.

    None if it is no x86 program. Nothing if it would have to borrow a library from the host.
    """
    binary = x86_binary(real)
    if binary is None or not binary.is_program:
        return None
    libraries: dict[str, Path] = {}
    if not _libraries(tree, real, libraries):
        return {}
    libraries.pop(posixpath.basename(LOADER), None)
    script = next((s for name, s in _SCRIPTS.items() if re.fullmatch(name, real.name)), "plain")
    return {
        **{f"{FOLDER}/{name}": copy_of(source) for name, source in libraries.items()},
        f"{posixpath.dirname(program)}/ld.so": copy_of(tree / LOADER),
        program: copy_of(real),
        path: launcher(path, script, program),
    }
