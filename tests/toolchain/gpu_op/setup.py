"""TensorFlow's example GPU op as a wheel. Like most such projects, it names no SM."""

import subprocess
from pathlib import Path

import tensorflow as tf
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

FLAGS = [*tf.sysconfig.get_compile_flags(), "-DGOOGLE_CUDA=1", "-DNDEBUG", "-std=c++17"]


class BuildWithCuda(build_ext):
    def build_extension(self, extension):
        # TensorFlow's headers look for CUDA's where its own build puts them.
        cuda = Path(self.build_temp, "third_party/gpus/cuda")
        cuda.mkdir(parents=True, exist_ok=True)
        if not (cuda / "include").exists():
            (cuda / "include").symlink_to("/usr/local/cuda/include")
        kernel = f"{self.build_temp}/kernel.o"
        # Its Abseil would otherwise have nvcc read arm_neon.h.
        nvcc = ["nvcc", "--expt-relaxed-constexpr", "-Xcompiler=-fPIC,-U__ARM_NEON", *FLAGS]
        source = ["-x", "cu", "-c", "cuda_op_kernel.cu.cc", "-o", kernel]
        subprocess.run([*nvcc, f"-I{self.build_temp}", *source], check=True)
        extension.extra_objects = [kernel]
        super().build_extension(extension)


setup(
    name="add-one",
    version="1.0",
    py_modules=[],
    ext_modules=[
        Extension(
            "add_one_op",
            ["cuda_op_kernel.cc"],
            extra_compile_args=[*FLAGS, "-g0"],
            extra_link_args=tf.sysconfig.get_link_flags(),
            libraries=["cudart"],
            library_dirs=["/usr/local/cuda/lib64"],
        )
    ],
    cmdclass={"build_ext": BuildWithCuda},
)
