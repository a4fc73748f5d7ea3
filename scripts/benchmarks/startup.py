"""Commands that have nothing to do, beside the start of pip."""

import sys

from measure import XJETSON, Row, timed
from support.roots import DEBIAN_12

COMMANDS = {
    "`--help`": ["--help"],
    "`targets`": ["targets"],
    "`sysroot fetch`, repeated": ["sysroot", "fetch", *DEBIAN_12],
    "`run -- true`": ["run", *DEBIAN_12, "--", "true"],
}


def run(scratch):
    pip = timed([sys.executable, "-m", "pip", "install", "--help"], repeat=5)
    for case, arguments in COMMANDS.items():
        yield Row(
            case, timed([*XJETSON, *arguments], cwd=scratch, repeat=5), "`pip install --help`", pip
        )
