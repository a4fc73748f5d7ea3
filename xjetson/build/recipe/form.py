"""The form of a recipe file.

Strings in `env`, `steps`, `bazel`, `wheel` and the addresses may hold `{placeholders}`; see
`variables.py`. Edits are taken as they stand.
"""

from pathlib import PurePosixPath
from typing import Annotated, Literal

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version
from pydantic import AfterValidator, Field, StringConstraints, model_validator

from xjetson.catalog.packages import Sha256
from xjetson.data import Model, Verified


def _inside(path: str) -> str:
    if not path or path.startswith("/") or ".." in PurePosixPath(path).parts:
        raise ValueError("the path must be relative and stay inside its tree")
    return path


def _parsed_by(parser: type) -> AfterValidator:
    def check(text: str) -> str:
        parser(text)
        return text

    return AfterValidator(check)


Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]*$")]
InnerPath = Annotated[str, AfterValidator(_inside)]
Range = Annotated[str, _parsed_by(SpecifierSet)]
"""Versions as pip writes them: ">=10.0,<10.2". Empty means any."""
Wanted = Annotated[str, _parsed_by(Requirement)]
Command = Annotated[tuple[str, ...], Field(min_length=1)]


class Source(Model):
    urls: tuple[str, ...] = ()
    """Addresses of one archive, tried in turn. With none, the user gives `--source`."""
    versions: dict[Annotated[str, _parsed_by(Version)], Sha256 | Literal[""]] = Field(min_length=1)
    """Each release of the series and its archive's SHA-256, empty where none is published."""


class Download(Model):
    """An archive that is unpacked, less its top folder, at `{downloads}/NAME`."""

    urls: tuple[str, ...] = Field(min_length=1)
    sha256: Sha256 | None = None


class Edit(Model):
    """One change to the source: `replace` for `find`, or `create` as the whole file."""

    why: str
    file: InnerPath
    """With `find` it may be a glob, and then one file at least must hold the text."""
    within: Name | None = None
    """The download or Bazel repository that holds the file, if the source does not."""
    find: str | None = Field(default=None, min_length=1)
    until: str | None = Field(default=None, min_length=1)
    """Extends what is replaced from `find` to the end of the first such text after it."""
    replace: str = ""
    create: str | None = None
    versions: Range = ""

    @model_validator(mode="after")
    def _one_kind(self) -> "Edit":
        if (self.find is None) == (self.create is None):
            raise ValueError("an edit has either `find` or `create`")
        return self


class Supports(Model):
    """What the release must have. A library that is not named is not needed."""

    python: Range = ""
    cuda: Range | None = None
    cudnn: Range | None = None
    tensorrt: Range | None = None
    """With any other TensorRT, or none, the build goes without."""


class Steps(Model):
    """Commands that run in the root from `{source}`, in this order; Bazel follows `configure`."""

    configure: Command | None = None
    compile: Command | None = None
    package: Command | None = None


class Bazel(Model):
    version: Annotated[str, _parsed_by(Version)]
    """A key of toolchains/bazel.toml."""
    accepts: Range = ""
    """What `--bazel` may be."""
    cpu: str = "aarch64"
    """The name that the project's BUILD files know the board's CPU by."""
    flags: dict[str, tuple[str, ...]] = {}
    """For `bazel build`, in named groups so that a file can replace one that it inherits."""
    targets: tuple[str, ...] = Field(min_length=1)
    mirrors: tuple[str, ...] = ()
    """Servers that may hold a copy of https://HOST/PATH at MIRROR/HOST/PATH."""


class Needs(Model):
    disk_gb: float = 1
    memory_gb_per_job: float = Field(default=1, gt=0)


class Recipe(Model):
    """How one series of a project is built."""

    name: Name
    """The project; the file's folder gives it unless the file does."""
    title: str = ""
    verified: Verified
    version: str = ""
    """The release to build: the newest of `source.versions` unless another is asked for."""
    default_for: tuple[str, ...] = ()
    """Globs of the releases for which this series is preferred to a newer one that fits."""
    gpu: bool = True
    """Whether the wheel must hold GPU code."""
    supports: Supports = Supports()
    needs: Needs = Needs()
    source: Source
    downloads: dict[Name, Download] = {}
    edits: dict[str, Edit] = {}
    packages: tuple[str, ...] = ()
    """Extra packages of the sysroot, as for `--with`."""
    requires: dict[Name, Wanted | Literal[""]] = {}
    """A module that the build or the check imports -> the requirement that provides it.

    Empty where it has to be there already, from the sysroot or another requirement.
    """
    without_deps: tuple[str, ...] = ()
    """Those of `requires` whose own dependencies the build can do without."""
    bounds: tuple[Wanted, ...] = ()
    """Limits on the wheel's dependencies that its metadata lacks, for `--deps`."""
    loads: tuple[str, ...] = ()
    """Shared libraries that programs run during the build have to load."""
    env: dict[str, str] = {}
    """For every step and for Bazel. A variable that comes out empty is left unset."""
    steps: Steps = Steps()
    bazel: Bazel | None = None
    wheel: str = "{out}/*.whl"
    """A glob for where the steps leave the wheel, under `{out}` or `{source}`."""
    check: str | None = None
    """Python code that must succeed under emulation with the wheel installed."""

    @model_validator(mode="after")
    def _known_version(self) -> "Recipe":
        if self.version and self.version not in self.source.versions:
            raise ValueError("`version` is not among `source.versions`")
        return self

    def __str__(self) -> str:
        return f"{self.title or self.name} {self.version}"
