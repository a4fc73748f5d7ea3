"""The layout of a root: the board's files, with x86 programs in place of the slow ones."""

import re
from collections.abc import Iterator

from xjetson.catalog import Target
from xjetson.catalog.targets import TRIPLE
from xjetson.sysroot.layout import compose, copies, final
from xjetson.sysroot.manifest import FOLDER, Node, Nodes, link
from xjetson.toolchain.cuda import CUDA_FOLDERS, cuda_items, program_folders
from xjetson.toolchain.tools import tool_items

X86_PYTHON = "opt/x86/bin/python3"
GCC_PROGRAMS = ("gcc", "g++", "cpp", "gcov", "gcc-ar", "gcc-nm", "gcc-ranlib")
BOARDS_OWN = re.compile(
    r"usr/bin/(python[\d.]*m?|uname|arch|getconf|ldd|ld\.so)|usr/sbin/ldconfig.*|etc/ld\.so\..*"
)
"""Builds ask these what machine they are on."""
FALLBACKS = {
    "usr/bin/awk": "mawk",
    "usr/bin/sh": "dash",
    "usr/bin/which": "which.debianutils",
    "usr/bin/pkg-config": "pkgconf",
}
LTO_PLUGIN = "liblto_plugin.so"
MOUNT_POINTS = ("dev", "proc", "sys", "tmp", "home/builder")


def _sides(target: Target, sysroot: Nodes, toolchain: Nodes) -> Iterator[tuple[str, Node]]:
    cuda_programs = program_folders(target.release)
    yield from ((p, node) for p, node in sysroot.items() if not p.startswith(cuda_programs))
    for path, node in toolchain.items():
        foreign = path.startswith((CUDA_FOLDERS, "usr/include/")) or BOARDS_OWN.fullmatch(path)
        if not foreign or path.startswith(cuda_programs):
            yield path, node


def _gcc_items(gcc: str, sysroot: Nodes, toolchain: Nodes) -> Iterator[tuple[str, Node]]:
    """The cross gcc under the native names, with the board's own headers and start files."""
    places = {
        f"usr/lib/gcc/{TRIPLE}/{gcc}": f"usr/lib/gcc-cross/{TRIPLE}/{gcc}",
        f"usr/include/c++/{gcc}": f"usr/{TRIPLE}/include/c++/{gcc}",
        f"usr/include/{TRIPLE}/c++/{gcc}": f"usr/{TRIPLE}/include/c++/{gcc}/{TRIPLE}",
    }
    yield from (item for item in copies(sysroot, places) if item[0] not in toolchain)
    for path in toolchain:
        if path.startswith(f"usr/bin/{TRIPLE}-"):
            yield path.replace(f"{TRIPLE}-", ""), link(f"/{path}")
    for name in GCC_PROGRAMS:
        for alias in (name, f"{TRIPLE}-{name}"):
            yield f"usr/bin/{alias}", link(f"{TRIPLE}-{name}-{gcc}")
    yield from (("usr/bin/cc", link("gcc")), ("usr/bin/c++", link("g++")))
    for path in toolchain:
        if path.endswith(
            f"/{gcc}/{LTO_PLUGIN}"
        ):  # Without it, ar and nm cannot read -flto objects.
            yield f"usr/lib/bfd-plugins/{LTO_PLUGIN}", link(f"/{path}")


def _python_items(python: str, toolchain: Nodes) -> Iterator[tuple[str, Node]]:
    """The two Pythons share one library folder: their extension modules differ in name."""
    for name in ("python", "python3"):
        yield f"usr/bin/{name}", link(f"python{python}")
        yield f"usr/bin/{name}-config", link(f"python{python}-config")
    if program := final(toolchain, f"usr/bin/python{python}"):
        yield f"opt/x86/bin/python{python}", program
        yield X86_PYTHON, link(f"python{python}")
        yield "opt/x86/lib", link("/usr/lib")


def root_layout(target: Target, sysroot: Nodes, toolchain: Nodes, tools: Nodes) -> Nodes:
    nodes = compose(
        [
            *((path, link(name)) for path, name in FALLBACKS.items()),
            *_sides(target, sysroot, toolchain),
            *_gcc_items(target.release.versions.gcc, sysroot, toolchain),
            *_python_items(target.python, toolchain),
            *tool_items(tools),
            *((path, FOLDER) for path in (*MOUNT_POINTS, "etc/ld.so.conf.d")),
        ]
    )
    return compose([*nodes.items(), *cuda_items(target.release, nodes)])
