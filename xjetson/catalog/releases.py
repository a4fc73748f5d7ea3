"""Releases, from sysroots/releases/ or from a user's file of the same form."""

from functools import cache
from pathlib import Path

from xjetson.catalog.packages import PackageSet
from xjetson.data import Model, Table, Verified, data_path, merge, read_toml, validate
from xjetson.errors import UsageError

MAX_EXTENDS = 16


class Versions(Model):
    cuda: str
    ptx: str
    """The newest PTX ISA that the stock driver takes."""
    cudnn: str | None = None
    tensorrt: str | None = None
    gcc: str
    """The major version."""
    glibc: str
    glibcxx: str
    cxxabi: str
    python: str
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
    other_pythons: tuple[str, ...] = ()
    """What the distribution packages beside its stock Python."""
    sonames: dict[str, str]
    """NVIDIA's libraries on a stock board: "cudart" -> "10.0" stands for libcudart.so.10.0."""
    cuda_target: str = "aarch64-linux"
    """The board's folder under CUDA's targets/."""
    variables: dict[str, str] = {}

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
def releases() -> dict[str, Release]:
    return {name: load_release(path) for name, path in release_files().items()}


def jetpacks(*board_names: str) -> list[Release]:
    """The JetPacks that support all of these boards, oldest first."""
    return [r for r in releases().values() if r.l4t and set(board_names) <= set(r.boards)]
