"""`xjetson inspect` against unzip with cuobjdump, and against `auditwheel show`."""

import compileall
import shutil
import subprocess
import sys

from measure import XJETSON, Row, timed
from support.binaries import cuobjdump, pip_arguments, pypi_wheel
from support.cache import cached
from support.cli import REPOSITORY

TINY = pip_arguments("markupsafe==2.0.1", "3.6")
LARGE = [
    pip_arguments("cupy-cuda102==12.3.0", "3.8"),
    pip_arguments("cupy-cuda11x==12.3.0", "3.8"),
    pip_arguments("nvidia-cufft-cu12==11.3.0.4", "3.10"),
    pip_arguments("tensorflow-gpu==2.0.0", "3.6", "manylinux2010_x86_64"),
]
TARGET = ["--target", "xavier-nx", "--jetpack", "5.1.2"]
AUDITWHEEL_FROM_MB = 100

BY_HAND = """unzip -q "$1" -d "$2"
find "$2" -type f -name '*.so*' -exec "$0" --list-elf --list-ptx {} ';' 2>/dev/null; true"""


def auditwheel():
    def make(folder):
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", "auditwheel"], check=True)

    return cached("auditwheel", make) / "bin/auditwheel"


def run(scratch):
    def by_hand(wheel):
        def clean():
            shutil.rmtree(scratch / "unzipped", ignore_errors=True)

        argv = ["sh", "-c", BY_HAND, cuobjdump(), wheel, scratch / "unzipped"]
        return timed(argv, repeat=3, before=clean)

    def ours(wheel, *flags):
        return timed([*XJETSON, "inspect", wheel, *flags], repeat=3, codes=(0, 1))

    compileall.compile_dir(REPOSITORY / "xjetson", quiet=1)  # As pip does when it installs it.
    tiny = pypi_wheel(*TINY)
    rival = timed([auditwheel(), "show", tiny], repeat=3, codes=(0, 1))
    yield Row("inspect a tiny wheel", ours(tiny, *TARGET), "auditwheel show", rival)
    yield Row("inspect a tiny wheel for every board", ours(tiny), "auditwheel show", rival)
    for wheel in (pypi_wheel(*arguments) for arguments in LARGE):
        megabytes = wheel.stat().st_size / 1e6
        case = f"inspect {wheel.name.partition('-')[0]}, {megabytes:.0f} MB"
        timing, rival = ours(wheel, *TARGET), by_hand(wheel)
        yield Row(case, timing, "unzip and cuobjdump", rival)
        yield Row(f"{case}, for every board", ours(wheel), "unzip and cuobjdump", rival)
        if megabytes >= AUDITWHEEL_FROM_MB:
            argv = [auditwheel(), "show", wheel]
            yield Row(case, timing, "auditwheel show", timed(argv, env={"TMPDIR": scratch}))
