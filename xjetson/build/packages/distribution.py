"""A wheel or a source of one package, and what its metadata says."""

import email
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version
from unearth.link import Link
from unearth.utils import fix_legacy_specifier

from xjetson.build.packages.needs import Need
from xjetson.errors import UsageError

MAX_METADATA_BYTES = 16 << 20


@dataclass(frozen=True)
class Distribution:
    name: str
    """Empty for a source whose metadata has not been read."""
    version: Version | None
    link: Link

    def __str__(self) -> str:
        return f"{self.name} {self.version}" if self.version else str(Need(link=self.link))

    @property
    def is_compiled_wheel(self) -> bool:
        return self.link.is_wheel and not self.link.filename.endswith("-any.whl")


@dataclass(frozen=True)
class Metadata:
    name: str
    version: Version
    requires: tuple[str, ...]
    requires_python: str | None
    is_static: bool
    """Whether an sdist promises that its wheels will require the same."""

    @classmethod
    def parse(cls, data: bytes, where: object) -> "Metadata":
        fields = email.message_from_string(data.decode(errors="replace"))
        dynamic = {name.lower() for name in fields.get_all("Dynamic", [])}
        try:
            return cls(
                canonicalize_name(fields.get("Name", "")),
                Version(fields.get("Version", "")),
                tuple(fields.get_all("Requires-Dist", [])),
                fields.get("Requires-Python"),
                Version(fields.get("Metadata-Version", "1")) >= Version("2.2")
                and "requires-dist" not in dynamic,
            )
        except InvalidVersion as error:
            raise UsageError(
                f"The metadata of {where} is not valid: {error}.", "Take another version of it."
            ) from error


def takes_python(requires_python: str | None, version: str) -> bool:
    """A bound that cannot be read counts for nothing, as with pip."""
    try:
        return version in SpecifierSet(fix_legacy_specifier(requires_python or ""))
    except InvalidSpecifier:
        return True


def wheel_metadata(wheel: Path) -> Metadata:
    try:
        with zipfile.ZipFile(wheel) as archive:
            names = (name for name in archive.namelist() if name.count("/") == 1)
            name = next(name for name in names if name.endswith(".dist-info/METADATA"))
            with archive.open(name) as file:
                return Metadata.parse(file.read(MAX_METADATA_BYTES), wheel.name)
    except (zipfile.BadZipFile, zlib.error, StopIteration) as error:
        raise UsageError(
            f"{wheel} is not a wheel: {str(error) or 'it has no metadata'}.",
            "Download or build it again.",
        ) from error
