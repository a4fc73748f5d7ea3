"""From a target to a lock, and from a lock to a tree of files."""

from xjetson.sysroot.fetch import Sysroot, fetch
from xjetson.sysroot.lock import Lock, read_lock
from xjetson.sysroot.options import FetchOptions

__all__ = ["FetchOptions", "Lock", "Sysroot", "fetch", "read_lock"]
