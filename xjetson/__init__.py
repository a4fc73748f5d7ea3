"""Build CUDA wheels for NVIDIA Jetson boards on an x86 Linux host."""

__version__ = "0.1.0"
