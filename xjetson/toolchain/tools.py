"""The pinned tools, which live apart from the release's programs, with their own libraries."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from xjetson import process
from xjetson.errors import XjetsonError
from xjetson.sysroot.manifest import Node, Nodes, link

TOOLS = "opt/xjetson/tools"
LIBRARIES = "usr/lib/x86_64-linux-gnu"
LOADER = f"{LIBRARIES}/ld-linux-x86-64.so.2"
QEMU = f"{TOOLS}/usr/bin/qemu-aarch64"
ENV = f"{TOOLS}/usr/bin/env"

ON_PATH = ("cmake", "ctest", "ninja", "patchelf", "ccache")
RUN_IN_ROOT = (*(f"{TOOLS}/usr/bin/{name}" for name in ON_PATH), ENV)


def through_loader(prefix: Path, program: str) -> list[str | Path]:
    """The command that runs an x86 program of a tree on the host, with the tree's libraries."""
    return [
        prefix / LOADER,
        "--inhibit-cache",
        "--library-path",
        prefix / LIBRARIES,
        prefix / program,
    ]


def host_tool(tree: Path, name: str) -> list[str | Path]:
    return through_loader(tree / TOOLS, f"usr/bin/{name}")


def tool_items(tools: Nodes) -> Iterator[tuple[str, Node]]:
    yield from ((f"{TOOLS}/{path}", node) for path, node in tools.items())
    yield from ((f"usr/bin/{name}", link(f"/{TOOLS}/usr/bin/{name}")) for name in ON_PATH)


def run_step(argv: process.Argv) -> None:
    """Run one of the programs that finish a root."""
    result = process.capture(argv)
    if result.returncode:
        output = (result.stderr or result.stdout).decode(errors="replace").strip()
        raise XjetsonError(
            f"Setting up the root failed in {argv[-1]}: {output[-500:] or result.returncode}",
            "Check the free disk space, then run `xjetson sysroot verify`.",
        )


def bind_to_own_libraries(tree: Path) -> None:
    """In the root, the standard loader and libraries are the release's, which may be too old."""
    for path in (tree / name for name in RUN_IN_ROOT):
        copy = Path(shutil.copy(path, f"{path}.new"))  # The file itself is the store's.
        options = ["--set-interpreter", f"/{TOOLS}/{LOADER}"]
        options += ["--force-rpath", "--set-rpath", f"/{TOOLS}/{LIBRARIES}"]
        run_step([*host_tool(tree, "patchelf"), *options, copy])
        os.replace(copy, path)
