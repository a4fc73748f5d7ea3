"""Making the tree of a root, which exported toolchains are copied from too."""

import os
from dataclasses import dataclass
from pathlib import Path

from xjetson import process
from xjetson.catalog import Target
from xjetson.catalog.targets import TRIPLE
from xjetson.errors import XjetsonError
from xjetson.progress import SILENT, Progress
from xjetson.store import Store
from xjetson.sysroot import FetchOptions, Lock, fetch
from xjetson.sysroot.manifest import FOLDER, Nodes, file_node, is_intact, link
from xjetson.sysroot.trees import build_tree, side_layout, tree_entries
from xjetson.toolchain import cuda
from xjetson.toolchain.overlay import X86_PYTHON, root_layout
from xjetson.toolchain.tools import QEMU, bind_to_own_libraries, run_step, through_loader

USER, USER_ID, HOME = "builder", 1000, "/home/builder"


@dataclass(frozen=True)
class Toolchain:
    target: Target
    lock: Lock
    store: Store
    tree: Path
    """Sysroot and x86 programs as one `/`. It is the store's: nothing may write to it."""


def account_files(user_id: int, group_id: int) -> dict[str, str]:
    return {
        "etc/passwd": f"{USER}:x:{user_id}:{group_id}::{HOME}:/bin/bash\n",
        "etc/group": f"{USER}:x:{group_id}:\n",
    }


def _own_files(target: Target, lock: Lock, nodes: Nodes) -> dict[str, str]:
    libraries = (cuda.library_folder(target.release), *lock.library_path)
    return {
        **account_files(USER_ID, USER_ID),
        "etc/hosts": "127.0.0.1 localhost\n::1 localhost\n",
        "etc/ld.so.conf": "include /etc/ld.so.conf.d/*.conf\n",
        "etc/ld.so.conf.d/000-xjetson.conf": "".join(f"/{folder}\n" for folder in libraries),
        f"{cuda.cuda_home(target.release)}/bin/nvcc.profile": cuda.nvcc_profile(
            target.release, nodes
        ),
        f"usr/bin/{TRIPLE}-ld": cuda.linker_script(),
    }


def _write(path: Path, text: str) -> None:
    path.unlink(missing_ok=True)  # What is there is a hard link into a package.
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755 if text.startswith("#!") else 0o644)


def _index_libraries(tree: Path) -> None:
    """Ubuntu's ldconfig is a script around the program."""
    program = next(p for n in ("ldconfig.real", "ldconfig") if (p := tree / "sbin" / n).exists())
    run_step([tree / QEMU, program, "-X", "-i", "-r", tree])


def _compile_python(tree: Path, python: str) -> None:
    """A root cannot keep bytecode, and under emulation compiling it is slow."""
    library = f"usr/lib/python{python}"
    argv = [*through_loader(tree, X86_PYTHON), "-S", "-B", "-m", "compileall", "-qq", "-j0"]
    argv += ["-x", r"/python[\d.]+/(test|lib2to3|pydoc_data)/", "-d", f"/{library}", tree / library]
    # Its exit code is of no account: a distribution may ship a module that does not compile.
    process.capture(argv, env={"PYTHONHOME": f"{tree}/usr", "PYTHONHASHSEED": "0"})


def _survey(tree: Path, nodes: Nodes) -> Nodes:
    """The nodes of the tree as it is now."""
    found: Nodes = {}
    for parent, folders, files in os.walk(tree):
        for place in (f"{parent}/{name}" for name in folders + files):
            path = place.removeprefix(f"{tree}/")
            if path in nodes and is_intact(place, nodes[path], thorough=False):
                found[path] = nodes[path]
            elif os.path.islink(place):
                found[path] = link(os.readlink(place))
            elif os.path.isdir(place):
                found[path] = FOLDER
            else:
                os.utime(place, (0, 0))
                found[path] = file_node(Path(place), "")
    return dict(sorted(found.items()))


def check_host() -> None:
    host = os.uname()
    if (host.sysname, host.machine) != ("Linux", "x86_64"):
        raise XjetsonError(
            f"xjetson compiles on x86_64 Linux, and this is {host.machine} {host.sysname}.",
            "Build on such a host; `inspect`, `deploy` and `explain` work here too.",
        )


def open_toolchain(
    target: Target, options: FetchOptions, store: Store, progress: Progress = SILENT
) -> Toolchain:
    """Fetch and assemble whatever is missing."""
    check_host()
    lock = fetch(target, options, store, progress).lock

    def layout() -> Nodes:
        progress.note("Assembling the root")
        return root_layout(
            target,
            side_layout(store, lock, "sysroot"),
            side_layout(store, lock, "toolchain"),
            side_layout(store, lock, "tools"),
        )

    def finish(tree: Path, nodes: Nodes) -> Nodes:
        for path, text in _own_files(target, lock, nodes).items():
            _write(tree / path, text)
        bind_to_own_libraries(tree)
        _index_libraries(tree)
        _compile_python(tree, target.python)
        return _survey(tree, nodes)

    _, entry = tree_entries(store, lock)
    return Toolchain(target, lock, store, build_tree(store, entry, layout, finish))
