"""Entering a root with bubblewrap, while the kernel hands the board's programs to qemu."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from xjetson import process
from xjetson.root.backend import Backend, Command, launcher
from xjetson.root.view import View
from xjetson.toolchain.tools import QEMU, host_tool
from xjetson.toolchain.tree import USER_ID

SYSTEM_TABLE = Path("/proc/sys/fs/binfmt_misc")
CPU_FACTS = "/sys/devices/system/cpu"
_AARCH64_RULE = re.compile(r"enabled\ninterpreter (.*)\nflags: (\w*)\n.*\nmagic 7f454c46\w{28}b700")


def _read_only(tree: Path, folder: str, places: Collection[str]) -> Iterator[str | Path]:
    """Show a folder's entries. One that must gain a mount point is made anew around its own."""
    for entry in os.scandir(f"{tree}{folder}/"):
        inside = f"{folder}/{entry.name}"
        if inside in places:
            continue
        below = [place for place in places if place.startswith(f"{inside}/")]
        if entry.is_symlink():
            yield from ("--symlink", os.readlink(entry), inside)
        elif all(os.path.exists(f"{tree}{place}") for place in below):
            yield from ("--ro-bind", entry.path, inside)
        else:
            yield from ("--dir", inside, *_read_only(tree, inside, below))


def _bubblewrap(
    tree: Path, mounts: Mapping[str, Path], read_only: Mapping[str, Path], view: View
) -> Command:
    argv = host_tool(tree, "bwrap")
    argv += ["--unshare-user", "--uid", str(USER_ID), "--gid", str(USER_ID), "--cap-drop", "ALL"]
    argv += ["--unshare-pid", "--unshare-ipc", "--die-with-parent"]
    argv += [] if view.network else ["--unshare-net"]
    argv += _read_only(tree, "", {"/dev", "/proc", CPU_FACTS, *mounts, *read_only})
    argv += ["--dev", "/dev", "--proc", "/proc", "--ro-bind-try", CPU_FACTS, CPU_FACTS]
    for option, table in (("--bind", mounts), ("--ro-bind", read_only)):
        for inside, host in table.items():
            argv += [option, host, inside]
    return [*argv, "--remount-ro", "/", "--chdir", view.cwd, "--"]


def _mount_obstacle(kind: str) -> str | None:
    return process.capture(launcher("try", kind)).stderr.decode(errors="replace").strip() or None


def _system_rule() -> re.Match[str] | None:
    paths = [path for path in SYSTEM_TABLE.glob("*") if path.name != "register"]
    return next(filter(None, (_AARCH64_RULE.match(path.read_text()) for path in paths)), None)


class PrivateBinfmt(Backend):
    name = "private-binfmt"
    summary = "user namespaces with a binfmt_misc table of their own"
    remedy = (
        "It needs Linux 6.7 or newer and user namespaces. "
        "On Ubuntu 24.04: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0"
    )
    depth = 2

    @classmethod
    def host_obstacle(cls) -> str | None:
        return _mount_obstacle("binfmt_misc")

    def prefix(self, mounts: Mapping[str, Path], view: View, scratch: Path) -> Command:
        tree, table = self.toolchain.tree, scratch / "binfmt"
        table.mkdir()
        return launcher("binfmt", table, tree / QEMU, *_bubblewrap(tree, mounts, {}, view))


class SystemBinfmt(Backend):
    name = "system-binfmt"
    summary = "user namespaces and the system's binfmt_misc table"
    remedy = "It needs user namespaces and: sudo apt install qemu-user-static binfmt-support"
    depth = 2

    @classmethod
    def host_obstacle(cls) -> str | None:
        missing = None if _system_rule() else "the system has no binfmt_misc rule for aarch64"
        return _mount_obstacle("tmpfs") or missing

    def prefix(self, mounts: Mapping[str, Path], view: View, scratch: Path) -> Command:
        rule, tree = _system_rule(), self.toolchain.tree
        interpreter, flags = rule.groups() if rule else ("", "F")
        # Without the flag F, the kernel looks the interpreter up inside the root.
        qemu = {} if "F" in flags else {interpreter: tree / QEMU}
        return launcher("plain", *_bubblewrap(tree, mounts, qemu, view))
