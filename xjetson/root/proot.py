"""Entering a root with proot, which needs nothing of the kernel but ptrace.

proot has no read-only mounts. So it runs on a copy of the root, which shares no file with the
store, and whatever a command changes there is put back before the next one.
"""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from xjetson.errors import UsageError, XjetsonError
from xjetson.root.backend import Backend, Command, launcher
from xjetson.root.view import View
from xjetson.store import remove
from xjetson.sysroot.manifest import Nodes, changes, read_manifest
from xjetson.toolchain.tools import QEMU, host_tool
from xjetson.toolchain.tree import account_files

HOST = "/host-rootfs"
"""Where proot would show the host, and looks for qemu and for x86 programs' libraries."""
REPORT_EXIT_CODE = 'exec 8>&2 2>&-; (exec "$@" 2>&8 8>&- 9>&-); echo $? >&9'
"""The shell's own stderr is closed, or it would announce the signal that ends the command."""


def _restore(source: Path, copy: Path, path: str, nodes: Nodes) -> None:
    remove(copy / path)
    node = nodes.get(path)
    if not path or (node and node.kind == "folder"):
        shutil.copytree(source / path, copy / path, symlinks=True)
    elif node:
        shutil.copy2(source / path, copy / path, follow_symlinks=False)


class Proot(Backend):
    name = "proot"
    summary = "ptrace, which makes builds slower and needs a copy of each root"
    remedy = "It needs ptrace, which this host or container forbids."
    depth = 3

    def _copy(self) -> Path:
        store, tree = self.toolchain.store, self.toolchain.tree
        key = tree.parent.name

        first: dict[int, str] = {}

        def copy_once(source: str, place: str) -> None:
            """CUDA's libraries have several names."""
            twin = first.setdefault(os.stat(source).st_ino, place)
            shutil.copy2(source, place) if twin == place else os.link(twin, place)

        def make(folder: Path) -> None:
            self.progress.note("Copying the root for proot")
            shutil.copytree(tree, folder / tree.name, symlinks=True, copy_function=copy_once)

        copy = store.entry("copies", key, make) / tree.name
        nodes = read_manifest(tree.parent) or {}
        with store.mutex(f"copies/{key}"):
            for path in changes(copy, nodes) if nodes else ():
                _restore(tree, copy, path, nodes)
        return copy

    def environment(self, scratch: Path) -> dict[str, str]:
        return {
            "PROOT_DONT_POLLUTE_ROOTFS": "1",
            "PROOT_NO_SECCOMP": "1",  # Debian's build lacks the filter, and would then see no call.
            "PROOT_TMP_DIR": str(scratch),
        }

    def prefix(self, mounts: Mapping[str, Path], view: View, scratch: Path) -> Command:
        if not any(package.name == "proot" for package in self.toolchain.lock.packages):
            raise XjetsonError(
                "This host needs proot to enter the root, and the mirror did not have it.",
                "Fetch again with --update, from a mirror that has all of Debian's suites.",
            )
        copy = self._copy()
        own = {f"/{name}": Path(f"/{name}") for name in ("dev", "proc", "sys")}
        own[HOST] = copy
        own[f"{HOST}{self.toolchain.tree / QEMU}"] = copy / QEMU
        for path, text in account_files(os.getuid(), os.getgid()).items():
            own[f"/{path}"] = scratch / os.path.basename(path)
            own[f"/{path}"].write_text(text)
        argv = [*host_tool(self.toolchain.tree, "proot"), "-r", copy, "-w", view.cwd]
        argv += ["-v", "-1", "-q", f"./{QEMU}"]  # Relative, because proot splits it at spaces.
        for inside, host in {**own, **mounts}.items():
            if ":" in str(host):
                raise UsageError(
                    f"proot cannot mount {host}, because of the colon.", "Use another folder."
                )
            argv += ["-b", f"{host}:{inside}!"]
        return launcher("proot", str(view.network), *argv, "/bin/sh", "-c", REPORT_EXIT_CODE, "sh")
