"""Releases, from sysroots/releases/ or from a user's file of the same form."""

from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Annotated

from pydantic import StringConstraints, ValidationInfo, field_validator

from xjetson.catalog.boards import boards
from xjetson.catalog.packages import PackageSet
from xjetson.data import Model, Table, Verified, data_path, merge, read_toml, validate
from xjetson.errors import UsageError

MAX_EXTENDS = 16

MajorMinor = Annotated[str, StringConstraints(pattern=r"^\d+\.\d+$")]
MajorMinorMicro = Annotated[str, StringConstraints(pattern=r"^\d+\.\d+\.\d+$")]


class Versions(Model):
    cuda: MajorMinor
    ptx: MajorMinor
    """The newest PTX ISA that the stock driver takes."""
    cudnn: str | None = None
    tensorrt: str | None = None
    gcc: str
    """The major version."""
    glibc: str
    glibcxx: str
    cxxabi: str
    python: MajorMinor
    pip: str


class Release(PackageSet):
    name: str
    """"4.3" for a JetPack, else the file's name."""
    l4t: tuple[str, ...] = ()
    """The Linux for Tegra versions of a JetPack, oldest first."""
    distribution: str
    verified: Verified
    boards: tuple[str, ...]
    """The first gives the default SoC."""
    versions: Versions
    packaged_pythons: tuple[MajorMinorMicro, ...] = ()
    """The X.Y.Z of each Python that the distribution packages, the stock one included."""
    variables: dict[str, str] = {}
    """The values of the file's own `{placeholders}`."""
    sonames: dict[str, str]
    """NVIDIA's libraries on a stock board: "cudart" -> "10.0" stands for libcudart.so.10.0."""
    cuda_target: str = "aarch64-linux"
    """The board's folder under CUDA's targets/."""
    desktop_cubins: dict[str, tuple[int, ...]] = {}
    """SoC -> the desktop SMs whose cubins its driver takes too."""

    @field_validator("boards")
    @classmethod
    def _known_boards(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if not names or not set(names) <= boards().keys():
            raise ValueError(f"name one or more of {', '.join(boards())}")
        return names

    @field_validator("sonames")
    @classmethod
    def _filled_sonames(cls, sonames: dict[str, str], info: ValidationInfo) -> dict[str, str]:
        """Libraries that share a version take it from `{cuda}` or from one of the `variables`."""
        if "versions" not in info.data:
            return sonames  # That field's own error is the one to report.
        values = {"cuda": info.data["versions"].cuda, **info.data.get("variables", {})}
        shared = {f"{{{name}}}": value for name, value in values.items()}
        return {name: shared.get(suffix, suffix) for name, suffix in sonames.items()}

    @property
    def pythons(self) -> dict[str, str]:
        """X.Y -> X.Y.Z, the stock one first."""
        packaged = {full.rpartition(".")[0]: full for full in self.packaged_pythons}
        return {self.versions.python: f"{self.versions.python}.0", **packaged}

    @property
    def title(self) -> str:
        return f"JetPack {self.name}" if self.l4t else self.name


@cache
def _own_table(path: Path) -> Table:
    return read_toml(path)


def extended_table(path: Path, depth: int = 0) -> Table:
    """A file over those it `extends`: files beside it, or in sysroots/ (less their `.toml`)."""
    if depth > MAX_EXTENDS:
        raise UsageError(f"{path} extends itself.", "Remove the loop from `extends`.")
    own = data_path("sysroots")
    table = dict(_own_table(path) if path.is_relative_to(own.parent) else read_toml(path))
    parents = table.pop("extends", [])
    base: Table = {}
    for name in parents if isinstance(parents, list) else [parents]:
        parent = path.parent / name if str(name).endswith(".toml") else own / f"{name}.toml"
        base = merge(base, extended_table(parent, depth + 1))
    return merge(base, table)


def load_release(path: Path) -> Release:
    return validate(Release, {**extended_table(path), "name": path.stem}, path)


@cache
def release_files() -> dict[str, Path]:
    """The file of every release by name: JetPacks from the oldest, then the others."""

    def order(path: Path) -> tuple[bool, list[str]]:
        return not path.stem[0].isdigit(), [part.zfill(3) for part in path.stem.split(".")]

    paths = sorted(data_path("sysroots", "releases").glob("*.toml"), key=order)
    return {path.stem: path for path in paths}


@cache
def own_release(name: str) -> Release:
    return load_release(release_files()[name])


def releases() -> dict[str, Release]:
    return {name: own_release(name) for name in release_files()}


def jetpacks(*board_names: str) -> list[Release]:
    """The JetPacks that support all of these boards, oldest first."""
    return [r for r in releases().values() if r.l4t and set(board_names) <= set(r.boards)]


def spans(chosen: list[Release]) -> str:
    """These releases' names, with each unbroken run as its ends: "3.1 to 3.3.3, 4.3"."""
    names = {release.name for release in chosen}
    runs = [
        list(run) for is_chosen, run in groupby(release_files(), names.__contains__) if is_chosen
    ]
    return ", ".join(f"{run[0]} to {run[-1]}" if run[2:] else ", ".join(run) for run in runs)
