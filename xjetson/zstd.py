"""Zstandard, and the tarfile module that knows it, as Python 3.14 has them.

That tarfile also has the extraction filters, which Debian 12's Python lacks.
"""

import sys

if sys.version_info >= (3, 14):
    import tarfile

    from compression import zstd
else:
    from backports import zstd
    from backports.zstd import tarfile

__all__ = ["tarfile", "zstd"]
