"""Debian 12's real CUDA 11.8, repacked into the package names and file layout of JetPack 5.

The large math libraries are NVIDIA's link stubs under the real ones' names. TensorRT and the
driver's own libraries are stand-ins.
"""

import os
from fnmatch import fnmatch
from functools import partial

from support.archive import Link, make_deb
from support.cudnn import HEADERS, LIBRARIES
from support.roots import real_root
from support.stand_ins import library

L4T, TENSORRT = "35.4.1", "8.5.2"
CUDA = "usr/local/cuda-11.8"
TARGET = f"{CUDA}/targets/aarch64-linux"
TEGRA = f"{LIBRARIES}/tegra"

MATH = {"cublas": 11, "cufft": 10, "curand": 10, "cusolver": 11, "cusparse": 11}

# The first package whose glob matches a path under targets/aarch64-linux takes the file.
BOARD_FILES = {
    "cuda-nvcc": ["include/crt/*", "include/fatbinary_section.h"],
    "cuda-cccl": ["include/thrust/*", "include/cub/*", "include/cuda/*", "include/nv/*"],
    "cuda-driver-dev": ["lib/stubs/libcuda.so"],
    "cuda-profiler-api": ["include/cuda_profiler_api.h", "include/cudaProfiler.h"],
    "cuda-cupti": ["lib/libcupti.so.*"],
    "cuda-cupti-dev": ["include/cupti*", "include/generated_*", "lib/libcupti.so"],
    "cuda-nvtx": ["include/nvToolsExt*", "include/nvtx3/*", "lib/libnvToolsExt.so*"],
    "cuda-nvml-dev": ["include/nvml.h", "lib/stubs/libnvidia-ml.so"],
    "cuda-nvrtc": [],
    "cuda-nvrtc-dev": ["include/nvrtc.h", "lib/stubs/libnvrtc.so"],
    **{f"lib{name}": [] for name in MATH},
    **{f"lib{name}-dev": [f"include/{name}*", f"lib/stubs/lib{name}*"] for name in MATH},
    "libnpp-dev": ["include/npp*"],
    "cuda-cudart": ["lib/libcudart.so.*"],
    "cuda-cudart-dev": ["include/*", "lib/libcudart*", "lib/libcudadevrt.a", "lib/libculibos.a"],
}
HOST_FILES = {
    "cuda-cuobjdump": ["bin/cuobjdump"],
    "cuda-nvprune": ["bin/nvprune"],
    "cuda-nvcc": ["bin/nvcc", "bin/crt/*", "bin/[bfp]*", "bin/cudafe++", "bin/nvlink", "nvvm/*"],
}
HOST_PROFILE = """\
TOP = $(_HERE_)/..
INCLUDES += "-I$(TOP)/targets/x86_64-linux/include" $(_SPACE_)
LIBRARIES =+ $(_SPACE_) "-L$(TOP)/targets/x86_64-linux/lib"
"""
TENSORRT_HEADERS = {
    "NvInfer": '#include "NvInferVersion.h"\nextern "C" int getInferLibVersion();\n',
    "NvInferVersion": "".join(
        f"#define NV_TENSORRT_{part} {number}\n"
        for part, number in zip(("MAJOR", "MINOR", "PATCH"), TENSORRT.split("."), strict=True)
    ),
    # TensorFlow's configure copies these.
    **dict.fromkeys(["NvUtils", "NvInferImpl", "NvInferLegacyDims", "NvInferRuntime"], ""),
    **dict.fromkeys(["NvInferRuntimeCommon", "NvInferPlugin", "NvInferPluginUtils"], ""),
}


def _cuda_tree():
    return real_root("xavier-nx", "debian-12").toolchain.tree / CUDA


def _share_out(folder, place, globs):
    """Package -> its files of `folder`, which it has under `place`."""
    packages = {name: {} for name in globs}
    for parent, _, names in sorted(os.walk(folder)):
        for path in (folder / parent / name for name in sorted(names)):
            relative = str(path.relative_to(folder))
            owners = (name for name in globs if any(fnmatch(relative, g) for g in globs[name]))
            if owner := next(owners, None):
                content = Link(os.readlink(path)) if path.is_symlink() else path
                packages[owner][f"{place}/{relative}"] = content
    return packages


def _cuda_debs(folder, packages, arch):
    # As NVIDIA's do, they depend on what a sysroot must not have.
    make = partial(make_deb, folder, version="11.8.89-1", arch=arch, Depends="build-essential")
    return [make(f"{name}-11-8", files) for name, files in packages.items()]


def board_cuda(folder):
    target = _cuda_tree() / "targets/aarch64-linux"
    packages = _share_out(target, TARGET, BOARD_FILES)
    stubs = {f"lib{name}": (f"lib{name}", major) for name, major in MATH.items()}
    stubs |= {"libcublasLt": ("libcublas", 11), "libnvrtc": ("cuda-nvrtc", "11.2")}
    for name, (package, suffix) in stubs.items():
        soname = f"{name}.so.{suffix}"
        packages[package][f"{TARGET}/lib/{soname}.89"] = target / f"lib/stubs/{name}.so"
        packages[package][f"{TARGET}/lib/{soname}"] = Link(f"{soname}.89")
        packages[f"{package}-dev"][f"{TARGET}/lib/{name}.so"] = Link(soname)
    packages["cuda-nvcc"][f"{CUDA}/bin/nvcc"] = "#!/bin/sh\necho the board\\'s nvcc >&2; exit 1\n"
    return _cuda_debs(folder, packages, "arm64")


def host_cuda(folder):
    packages = _share_out(_cuda_tree(), CUDA, HOST_FILES)
    packages["cuda-nvcc"] |= {
        f"{CUDA}/bin/nvcc.profile": HOST_PROFILE,
        f"{CUDA}/targets/x86_64-linux/include/crt/host_config.h": "#error the host's header\n",
        f"{CUDA}/include": Link("targets/x86_64-linux/include"),
    }
    return _cuda_debs(folder, packages, "amd64")


def driver_files():
    """libcuda.so.1 is missing, as ldconfig makes it on a board."""
    return {
        f"{TEGRA}/libcuda.so.1.1": _cuda_tree() / "lib64/stubs/libcuda.so",
        f"{TEGRA}/libcuda.so": Link("libcuda.so.1.1"),
        f"{LIBRARIES}/libcuda.so": Link(f"/{TEGRA}/libcuda.so"),
        f"{TEGRA}/libnvos.so": library("libnvos.so", "int NvOs(void) { return 7; }"),
    }


def driver(folder):
    make = partial(make_deb, folder, version=f"{L4T}-20230801124926")
    core = {"etc/ld.so.conf.d/nvidia-tegra.conf": f"/{TEGRA}\n"}
    return [make("nvidia-l4t-core", core), make("nvidia-l4t-cuda", driver_files())]


def tensorrt(folder):
    """Like the real one, libnvinfer needs libraries of the driver that no sysroot has."""
    absent = {
        "libnvdla_compiler.so": library("libnvdla_compiler.so", "int nvdla(void) { return 0; }"),
        "libnvmedia.so": library("libnvmedia.so", "int NvMedia(void) { return 0; }"),
        "libnvos.so": driver_files()[f"{TEGRA}/libnvos.so"],
    }
    source = (
        "int nvdla(void), NvMedia(void), NvOs(void);\n"
        "int getInferLibVersion(void) { return 8502 + nvdla() + NvMedia() + NvOs(); }\n"
    )
    headers = {f"{HEADERS}/{name}.h": text for name, text in TENSORRT_HEADERS.items()}
    make, debs = partial(make_deb, folder, version=f"{TENSORRT}-1+cuda11.8"), []
    for package, name in [
        ("libnvinfer", "libnvinfer"),
        ("libnvinfer-plugin", "libnvinfer_plugin"),
        ("libnvonnxparsers", "libnvonnxparser"),
    ]:
        plain, is_main = f"{LIBRARIES}/{name}.so", name == "libnvinfer"
        content = library(f"{name}.so.8", source if is_main else "", absent)
        file = Link(f"{name}.so.{TENSORRT}")
        debs.append(make(f"{package}8", {f"{plain}.{TENSORRT}": content, f"{plain}.8": file}))
        debs.append(make(f"{package}-dev", {plain: file, **(headers if is_main else {})}))
    return debs
