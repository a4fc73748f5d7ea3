"""Small arm64 libraries in place of those that only NVIDIA's servers have."""

import tempfile
from pathlib import Path

from support.roots import real_root
from xjetson.root import View


def library(soname, source, needs=None):
    """The bytes of a library built from C `source`. `needs` maps file names to such libraries."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, content in (needs or {}).items():
            (folder / file).write_bytes(content)
        argv = ["gcc", "-shared", "-fPIC", "-o", "out", f"-Wl,-soname,{soname},--no-as-needed"]
        argv += [*(needs or {}), "-xc", "-"]
        view = View(mounts={"/xjetson/work": folder}, cwd="/xjetson/work")
        result = real_root("xavier-nx", "debian-12").capture(argv, view, data=source.encode())
        assert (folder / "out").exists(), result
        return (folder / "out").read_bytes()
