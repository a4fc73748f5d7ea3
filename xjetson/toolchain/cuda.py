"""The x86 CUDA compiler, laid over the board's headers and libraries."""

from collections.abc import Iterator

from xjetson.catalog import Release
from xjetson.catalog.targets import TRIPLE
from xjetson.sysroot.layout import final
from xjetson.sysroot.manifest import Node, Nodes, link

CUDA_FOLDERS = "usr/local/cuda"


def cuda_home(release: Release) -> str:
    return f"{CUDA_FOLDERS}-{release.versions.cuda}"


def program_folders(release: Release) -> tuple[str, ...]:
    """What is taken from the x86 side; all else under CUDA's folder is the board's."""
    return f"{cuda_home(release)}/bin/", f"{cuda_home(release)}/nvvm/"


def library_folder(release: Release) -> str:
    return f"{cuda_home(release)}/targets/{release.cuda_target}/lib"


def cuda_items(release: Release, nodes: Nodes) -> Iterator[tuple[str, Node]]:
    home = cuda_home(release)
    # A build lays a wrapper over nvcc. The program finds its profile only from this folder.
    if nvcc := final(nodes, f"{home}/bin/nvcc"):
        yield f"{home}/bin/nvcc.real", nvcc
    # Builds look for CUPTI where CUDA kept it up to 10.0.
    for name in ("include", "lib64"):
        if not final(nodes, f"{home}/extras/CUPTI/{name}"):
            yield f"{home}/extras/CUPTI/{name}", link(f"/{home}/{name}")


def nvcc_profile(release: Release, nodes: Nodes) -> str:
    """The x86 package's own profile names the x86 libraries."""
    target = f"targets/{release.cuda_target}"
    lines = [
        "TOP = $(_HERE_)/..",
        "CICC_PATH = $(TOP)/nvvm/bin",
        "NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice",
        "PATH += $(TOP)/nvvm/bin:$(_HERE_):",
        f'INCLUDES += "-I$(TOP)/{target}/include" $(_SPACE_)',
        f'LIBRARIES =+ $(_SPACE_) "-L$(TOP)/{target}/lib/stubs" "-L$(TOP)/{target}/lib"',
    ]
    if final(nodes, f"{cuda_home(release)}/{target}/include/cccl"):
        lines.append(f'SYSTEM_INCLUDES += "-isystem" "$(TOP)/{target}/include/cccl" $(_SPACE_)')
    return "\n".join(lines) + "\n"


def linker_script() -> str:
    """TensorRT needs driver libraries that only a board has, and that a link must not demand."""
    return f'#!/bin/sh\nexec /usr/bin/{TRIPLE}-ld.bfd --allow-shlib-undefined "$@"\n'
