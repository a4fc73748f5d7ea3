# ruff: noqa: UP032
"""Answering the host, and running programs on the board."""

import json
import os
import signal
import subprocess

MARK = "@xjetson "
"""Starts each answer, so that what a login script prints can be told apart."""


class Failure(Exception):
    def __init__(self, cause: str, remedy: str, log: str = "") -> None:
        super().__init__(cause, remedy, log)


def say(kind: str, value: object) -> None:
    """Raises once the host has gone, which undoes the work so far."""
    print("\n" + MARK + json.dumps([kind, value]), flush=True)


def run(
    argv: "list[str]", env: "dict[str, str]", seconds: "int | None" = None
) -> "tuple[bool, str]":
    """Whether the program succeeded, and what it printed, with its end as a shell words it."""
    try:
        result = subprocess.run(
            argv,
            env=dict(os.environ, **env),
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired as error:
        return False, "{}\nNo end after {} s.".format(
            (error.output or b"").decode(errors="replace"), seconds
        )
    output = result.stdout.decode(errors="replace")
    if result.returncode < 0:
        names = {
            -signal.SIGILL: "Illegal instruction",
            -signal.SIGKILL: "Killed",
            -signal.SIGSEGV: "Segmentation fault",
        }
        output += "\n" + names.get(
            result.returncode, "Ended by signal {}".format(-result.returncode)
        )
    return result.returncode == 0, output
