"""What a user can ask of a fetch beyond the target."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class FetchOptions:
    extras: tuple[str, ...] = ()
    """Package names, `NAME=VERSION` and paths of .deb files."""
    lock: Path | None = None
    """Followed exactly if it exists, else written."""
    from_folder: Path | None = None
    mirrors: tuple[str, ...] = ()
    trusted_keys: tuple[Path, ...] = ()
    offline: bool = False
    update: bool = False
    """Resolve again, though a lock for this request exists."""
    static: bool = False
