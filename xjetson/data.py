"""Finding and reading the data folders, and users' files of the same form."""

import sys
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from xjetson.errors import UsageError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MAX_FILE_BYTES = 8 << 20
REMEDIES = {
    "string_type": 'Write it in quotes, a version too: "3.10".',
    "tuple_type": 'Write it as a list: ["one", "two"].',
    "extra_forbidden": "There is no such key: check its spelling, in lower case.",
}

Verified = Literal["built", "rehearsed", "researched"]
"""How far a release or recipe is proved: on real packages, on a likeness, or on paper."""

Table = dict[str, Any]


class Model(BaseModel):
    """A record of a data file: immutable, and a misspelt key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


M = TypeVar("M", bound=BaseModel)


def data_path(folder: Literal["sysroots", "toolchains", "crosstool"], *parts: str) -> Path:
    """A path in a data folder: those lie in the package of a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    base = package if (package / folder).is_dir() else package.parent
    return base.joinpath(folder, *parts)


def read_text(path: Path) -> str:
    """A small UTF-8 file that a person may have written."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
    except UnicodeError as error:
        raise UsageError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from error
    if len(text) > MAX_FILE_BYTES:
        raise UsageError(
            f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB.", "Check the path."
        )
    return text


def read_toml(path: Path) -> Table:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}.", "Correct the file.") from error


def merge(base: Table, over: Table) -> Table:
    """`base` under `over`: tables merge key by key, and any other value is replaced."""
    merged = dict(base)
    for key, value in over.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge(base[key], value) if both_tables else value
    return merged


def validate(model: type[M], table: object, path: Path) -> M:
    """`table`, which was read from `path`, as a `model`."""
    try:
        return model.model_validate(table)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "top level"
        remedy = REMEDIES.get(first["type"], "Correct the file.")
        raise UsageError(f"{path}: {where}: {first['msg']}.", remedy) from error
