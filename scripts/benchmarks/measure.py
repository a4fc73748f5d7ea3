"""Timing whole commands, with all the processes that they start."""

import ctypes
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass

PR_SET_CHILD_SUBREAPER = 36
XJETSON = [sys.executable, "-m", "xjetson"]


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float
    peak_mb: float
    """Of the largest process."""


@dataclass(frozen=True)
class Row:
    case: str
    ours: Timing
    rival_name: str
    rival: Timing
    metric: str = "wall"

    @property
    def ratio(self) -> float:
        """How many times faster xjetson is."""
        return getattr(self.rival, self.metric) / getattr(self.ours, self.metric)


def timed(argv, *, cwd=None, env=None, repeat=1, codes=(0,), before=None, stdin=None) -> Timing:
    """The quickest of `repeat` runs. `before` prepares each, untimed; `env` adds variables."""
    runs = []
    for _ in range(repeat):
        if before:
            before()
        result = subprocess.run(
            [sys.executable, "-S", __file__, *map(str, argv)],
            cwd=cwd,
            env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
            stdin=stdin or subprocess.DEVNULL,
            capture_output=True,
        )
        if result.returncode not in codes:
            raise RuntimeError(f"{argv} failed:\n{result.stderr.decode(errors='replace')[-3000:]}")
        runs.append(Timing(*json.loads(result.stdout)))
    return min(runs, key=lambda timing: timing.wall)


def _supervise(argv) -> int:
    """A root's first process outlives bwrap, and its CPU time goes to whoever reaps it."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    start = time.perf_counter()
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    command = os.posix_spawnp(argv[0], argv, os.environ, file_actions=quiet)
    _, status, usage = os.wait4(command, 0)
    wall, usages = time.perf_counter() - start, [usage]
    deadline = time.monotonic() + 1  # A daemon that it started is not waited for.
    try:
        while time.monotonic() < deadline:
            pid, _, usage = os.wait4(-1, os.WNOHANG)
            usages += [usage] if pid else []
            time.sleep(0 if pid else 0.002)
    except ChildProcessError:
        pass
    cpu = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    print(json.dumps([wall, cpu, max(usage.ru_maxrss for usage in usages) / 1024]))
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(_supervise(sys.argv[1:]))
