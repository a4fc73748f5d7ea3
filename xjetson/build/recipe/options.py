"""What the user may say about a build from a recipe, beyond what every build takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class RecipeOptions:
    source: Path | None = None
    overrides: Mapping[str, Path] = field(default_factory=dict)
    """A download's or Bazel repository's name -> the folder or archive that replaces it."""
    distdirs: tuple[Path, ...] = ()
    tensorrt: bool = True
    bazel: Path | None = None
    bazel_flags: tuple[str, ...] = ()
    bazel_targets: tuple[str, ...] = ()
    """Built beside the recipe's own."""
    only_targets: bool = False
    """Build `bazel_targets` alone, and make no wheel."""
    remote_executor: str | None = None
