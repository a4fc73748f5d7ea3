"""What the user asked of a build, apart from what to build."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from xjetson.catalog import Target
from xjetson.sysroot import FetchOptions


@dataclass(frozen=True)
class Request:
    target: Target
    fetch: FetchOptions = field(default_factory=FetchOptions)
    output: Path = Path("dist")
    installs: tuple[str, ...] = ()
    """Wheels or requirements to build against. They win over what a project asks for."""
    env: Mapping[str, str] = field(default_factory=dict)
    config_settings: Mapping[str, str | list[str]] = field(default_factory=dict)
    network: bool = False
    jobs: int | None = None
    """None: as many as the host's cores and memory allow."""
    find_links: tuple[str, ...] = ()
    no_binary: frozenset[str] = frozenset()
    """Names of dependencies to build even where an index has a wheel, or ":all:"."""
    prefer_binary: bool = False
    constraints: tuple[Path, ...] = ()
    build_constraints: tuple[Path, ...] = ()
    allow_no_gpu: bool = False
    allow_jit: bool = False
    cache: bool = True
    """Whether earlier wheels and compile results may be used."""
    remote_cache: str | None = field(default=None, repr=False)
    """It may hold credentials."""
