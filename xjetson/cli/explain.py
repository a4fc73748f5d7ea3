"""Name the cause of a failed build, install or import, and its fix, from its log."""

import sys
from argparse import ArgumentParser, Namespace
from io import BufferedReader, TextIOWrapper

from xjetson.errors import UsageError
from xjetson.explain import Reading, read_log

EXAMPLE = """\
xjetson explain build.log
ssh nano python3 app.py 2>&1 | xjetson explain"""

_NOT_TEXT = {
    b"\x1f\x8b": ("compressed", "zcat"),
    b"\xfd7zXZ": ("compressed", "xzcat"),
    b"\x28\xb5\x2f\xfd": ("compressed", "zstdcat"),
    b"PK\x03\x04": ("a zip file", "unzip -p"),
    b"\xff\xfe": ("UTF-16 text", "iconv -f utf-16"),
    b"\xfe\xff": ("UTF-16 text", "iconv -f utf-16"),
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("log", metavar="LOG", nargs="?", help="default: standard input")


def _open(name: str | None) -> BufferedReader:
    if name is None and sys.stdin.isatty():
        print("Paste the log, then press Ctrl-D.", file=sys.stderr)
    try:
        return open(0 if name in (None, "-") else str(name), "rb")
    except OSError as error:
        raise UsageError(f"Cannot read {name}: {error.strerror}.", "Check the path.") from error


def _read(name: str | None) -> Reading:
    with _open(name) as log:
        for start, (what, program) in _NOT_TEXT.items():
            if log.peek().startswith(start):
                raise UsageError(f"The log is {what}.", f"Run: {program} LOG | xjetson explain")
        reading = read_log(log)
        while not log.seekable() and log.read1():
            pass  # Closing a pipe early would kill the build that writes to it.
        return reading


def run(args: Namespace) -> int:
    reading = _read(args.log)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A log can hold what the locale cannot.
    diagnosis, error = reading.diagnosis, reading.first_error
    if diagnosis:
        print(diagnosis)
        if error and error.number < diagnosis.number:
            print(f"The first error comes earlier, on line {error.number}: {error.line}")
    elif error:
        print(f"No known cause. The first error is on line {error.number}: {error.line}")
    else:
        print("No known cause, and no line that reports an error.")
    return 0 if diagnosis else 1
