"""An ordinary CUDA extension. It names no GPU and knows nothing of cross-compiling."""

import os

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CUDA = os.environ.get("CUDA_HOME", "/usr/local/cuda")


class BuildWithNvcc(build_ext):
    def build_extension(self, extension):
        os.makedirs(self.build_temp, exist_ok=True)
        kernel = os.path.join(self.build_temp, "kernel.o")
        nvcc = os.path.join(CUDA, "bin", "nvcc")
        self.spawn([nvcc, "-O2", "-Xcompiler", "-fPIC", "-c", "kernel.cu", "-o", kernel])
        extension.extra_objects = [kernel]
        super().build_extension(extension)


setup(
    name="saxpy",
    version="1.0",
    description="y = a * x + y on the GPU",
    python_requires=">=3.5",
    ext_modules=[
        Extension(
            "saxpy",
            sources=["module.c"],
            depends=["kernel.cu", "kernel.h"],
            library_dirs=[os.path.join(CUDA, "lib64")],
            libraries=["cudart", "stdc++"],
        )
    ],
    cmdclass={"build_ext": BuildWithNvcc},
)
