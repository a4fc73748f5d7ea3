"""Using an exported toolchain as its users do, and checking what it built."""

import os
import subprocess
import sys
from pathlib import Path

from support.cli import xjetson
from support.roots import DEBIAN_12
from xjetson.inspect import read_report

# Without a GPU the launch fails, and the CUDA runtime says so.
OUTPUT = "cuda 11080 crc 3904355907 cudaError"


def run(*argv, cwd=None, env=None, code=0):
    """A host command that finds CMake, Meson and Ninja. Its two outputs come as one text."""
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    result = subprocess.run(
        argv,
        cwd=cwd,
        env={"PATH": path, "HOME": str(cwd), **(env or {})},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert result.returncode == code, result.stdout[-6000:]
    return result.stdout


def shell(toolchain, script, cwd, **options):
    """A script after `. env.sh`."""
    script = f'set -e; . "$1/env.sh"\n{script}'
    return run("bash", "-c", script, "bash", toolchain, cwd=cwd, **options)


def assert_runs_on_xavier(program):
    """For the program of tests/toolchain/project."""
    program = program.resolve()
    report = read_report(program)
    assert (list(report.cubin), list(report.ptx)) == ([72], [72])
    started = xjetson("run", *DEBIAN_12, "--", f"./{program.name}", cwd=program.parent)
    assert started.stdout.startswith(OUTPUT)
