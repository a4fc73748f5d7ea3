"""Facts about particular packages, from toolchains/python-packages.toml."""

from functools import cache
from typing import Literal

from packaging.specifiers import SpecifierSet

from xjetson.build.packages.distribution import Distribution
from xjetson.catalog import Target
from xjetson.data import Model, data_path, read_toml, validate


class Completion(Model):
    """How to compile a version whose sdist, by itself, gives a wheel in pure Python."""

    version: str
    pythons: str
    sdist: str
    """Another package's, which is unpacked into the folder .xjetson of the source."""
    script: str
    """In xjetson/build/inside/. It runs before the backend builds the wheel."""
    config_settings: dict[str, list[str]] = {}
    env: dict[str, str] = {}


class Known(Model):
    system: tuple[str, ...] = ()
    """Packages of the release that a build from source needs."""
    undeclared: tuple[str, ...] = ()
    """Requirements that it cannot be imported without, and that its metadata leaves out."""
    build_bounds: dict[str, tuple[str, ...]] = {}
    """Its versions -> bounds that their build requirements need and do not state."""
    x86: Literal["instead", "beside"] | None = None
    """For a build tool: its x86 wheel is installed instead of the board's, or beside it."""
    abi: bool = False
    """Whether extensions are best built against the very version that they will run with."""
    bad_wheels: str | None = None
    """The versions whose published wheels cannot run, for a reason that `inspect` cannot see."""
    gpu_build: str | None = None
    """How to get it with GPU code, which an index's wheel lacks."""
    slow_when_pure: str | None = None
    """Why a version with a compiled wheel is better than a newer one in pure Python."""
    completion: Completion | None = None


@cache
def _table() -> dict[str, Known]:
    path = data_path("toolchains", "python-packages.toml")
    return {name: validate(Known, table, path) for name, table in read_toml(path).items()}


def known(name: str) -> Known:
    return _table().get(name) or Known()


def completion(dist: Distribution, target: Target) -> Completion | None:
    found = known(dist.name).completion
    if found and not dist.link.is_wheel and str(dist.version) == found.version:
        return found if target.python in SpecifierSet(found.pythons) else None
    return None


def is_needlessly_slow(dist: Distribution, target: Target) -> bool:
    compiled = dist.is_compiled_wheel or completion(dist, target)
    return bool(known(dist.name).slow_when_pure) and not compiled
