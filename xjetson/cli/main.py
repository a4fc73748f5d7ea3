"""The `xjetson` command: choose a subcommand, run it, and turn errors into exit codes."""

import argparse
import errno
import importlib
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from xjetson import __version__
from xjetson.errors import UsageError, XjetsonError, did_you_mean

COMMANDS = {
    "targets": "list the boards and releases",
    "sysroot": "fetch and manage the board's libraries and their compilers",
    "toolchain": "export a Bazel, CMake, Meson or shell toolchain",
    "build": "build a wheel for a board",
    "run": "run a command in the root",
    "inspect": "say whether a wheel runs on a board",
    "deploy": "install wheels on a board over SSH",
    "explain": "name the cause of a failure in a log",
    "doctor": "check what this host can do",
    "cache": "show or prune the store",
}
"""Each is a module here with `EXAMPLE`, `configure(parser)` and `run(args) -> exit code`."""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message[0].upper()}{message[1:]}.", f"See `{self.prog} --help`.")


def _top_parser() -> Parser:
    listing = "\n".join(f"  {name:<11}{summary}" for name, summary in COMMANDS.items())
    parser = Parser(
        prog="xjetson",
        usage="xjetson COMMAND [options]",
        description="Build CUDA wheels for NVIDIA Jetson boards on an x86 Linux host.\n\n"
        f"commands:\n{listing}",
        epilog="example:\n  xjetson build --target nano --jetpack 4.3",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"xjetson {__version__}")
    parser.add_argument("command", metavar="COMMAND", help=argparse.SUPPRESS)
    return parser


def _dispatch(argv: Sequence[str]) -> int:
    name = _top_parser().parse_args(argv[:1] or ["--help"]).command
    if name not in COMMANDS:
        raise UsageError(
            f"There is no command {name!r}.", f"{did_you_mean(name, COMMANDS)}See `xjetson --help`."
        )
    command = importlib.import_module(f"xjetson.cli.{name}")
    examples = "\n".join(f"  {line}" for line in command.EXAMPLE.splitlines())
    parser = Parser(
        prog=f"xjetson {name}",
        description=command.__doc__,
        epilog=f"example:\n{examples}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    command.configure(parser)
    code: int = command.run(parser.parse_args(argv[1:]))
    sys.stdout.flush()
    return code


def _from_system(error: OSError) -> XjetsonError:
    place = f": {error.filename}" if error.filename else ""
    remedy = "Check that path and its permissions, then run the command again."
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        remedy = (
            "Free some space (`xjetson cache prune`) or set XJETSON_HOME to a larger disk; "
            "the same command then goes on from here."
        )
    return XjetsonError(f"{error.strerror or error}{place}.", remedy)


def _terminate(number: int, _frame: object) -> NoReturn:
    raise SystemExit(128 + number)


def main(argv: Sequence[str] | None = None) -> int:
    signal.signal(signal.SIGTERM, _terminate)  # Unwind, so that clean-up runs.
    try:
        return _dispatch(sys.argv[1:] if argv is None else argv)
    except KeyboardInterrupt:
        print("Interrupted. The same command goes on from here.", file=sys.stderr)
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (XjetsonError, OSError) as caught:
        error = _from_system(caught) if isinstance(caught, OSError) else caught
        print(f"error: {error}", file=sys.stderr)
        return error.exit_code
