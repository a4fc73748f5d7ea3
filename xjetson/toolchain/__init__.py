"""The x86 programs that compile for a sysroot, and their export formats."""

from xjetson.toolchain.tree import Toolchain, open_toolchain

__all__ = ["Toolchain", "open_toolchain"]
