"""What the ways of entering a root have in common."""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path

from xjetson.progress import Progress
from xjetson.root.view import View
from xjetson.toolchain import Toolchain

Command = list[str | Path]


class Backend(ABC):
    name: str
    summary: str
    remedy: str
    """What would make it work on a host where it does not."""
    depth: int
    """How many processes lie between xjetson and the command."""

    def __init__(self, toolchain: Toolchain, progress: Progress) -> None:
        self.toolchain, self.progress = toolchain, progress

    @classmethod
    def host_obstacle(cls) -> str | None:
        """Why it cannot work on this host, as far as that shows without a root."""
        return None

    def environment(self, scratch: Path) -> dict[str, str]:
        return {}

    @abstractmethod
    def prefix(self, mounts: Mapping[str, Path], view: View, scratch: Path) -> Command:
        """The host's command that runs, in the root, whatever is added to it.

        It starts in the root's tree.
        """


def launcher(*arguments: str | Path) -> Command:
    script = Path(__file__).with_name("launch.py")
    return [sys.executable, "-I", "-S", script, str(os.getpid()), *arguments]
