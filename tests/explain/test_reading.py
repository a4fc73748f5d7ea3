"""Logs as terminals, CI systems and accidents leave them."""

import gzip
import io
import random
import re
import subprocess
import tracemalloc

import pytest
from support.cli import COMMAND, REPOSITORY, refusal, xjetson

from xjetson.explain import first_error, read_log, scan

FAULT = "cp: error writing 'a': No space left on device"


@pytest.mark.parametrize("seed", range(40))
def test_a_fault_is_found_and_numbered_wherever_it_lies(seed, monkeypatch):
    chance = random.Random(seed)
    monkeypatch.setattr(scan, "BLOCK_BYTES", chance.choice([7, 100, 4096, 5000]))
    noise = [b"[1 / 9] Compiling\r", b"\xff\xfe\x00\n", b"ok\r\n", b"\n", b"x" * 3000 + b"\n"]
    before, after = (b"".join(chance.choices(noise, k=chance.randrange(30))) for _ in range(2))
    colours = ["", "", "\x1b[01;31m", "\x1b[m\x1b[K", "\x1b[38;5;9m"]
    painted = re.sub(r"\b", lambda _: chance.choice(colours), FAULT)
    found = read_log(io.BytesIO(before + painted.encode() + b"\r\n" + after)).diagnosis
    assert (found.line, found.number) == (FAULT, before.count(b"\n") + 1)


@pytest.mark.parametrize("filler", [b"x", b"error: ", b"Killed ", b"a: cannot open shared "])
def test_one_endless_line_takes_little_memory(filler):
    log = io.BytesIO(filler * (40_000_000 // len(filler) ** 3) + FAULT.encode() + b"y" * 9999)
    read_log(io.BytesIO(FAULT.encode()))
    tracemalloc.start()
    found = read_log(log).diagnosis
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "No space left on device" in found.line and len(found.line) < 500
    assert peak < 16_000_000


def test_a_quoted_line_cannot_drive_the_terminal():
    found = read_log(
        io.BytesIO(b"\x1b]0;title\x07\x1b[2J\x9b" + FAULT.encode() + b"\x1b")
    ).diagnosis
    assert found.line.isprintable()


def test_the_first_error_is_the_one_that_says_what_is_wrong(tmp_path):
    log = tmp_path / "log"
    log.write_text(
        "a.cc:1:1: warning: unused [-Werror=unused]\n"
        "ERROR: /src/BUILD:1:1: C++ compilation of rule '//:a' failed (Exit 1)\n"
        "a.cc:2:1: error: expected ';'\n"
        "FAILED: Build did NOT complete successfully\n"
    )
    assert first_error(log) == "a.cc:2:1: error: expected ';'"
    log.write_text("")
    assert first_error(log) == ""


def test_an_earlier_unknown_error_is_shown_too():
    stdout = xjetson("explain", "-", input=f"\ufeffa.c:1:1: error: odd\n{FAULT}\n").stdout
    assert stdout.startswith("Line 2: ") and "earlier, on line 1: a.c:1:1: error: odd" in stdout


def test_text_pasted_from_a_web_page_is_read_in_any_locale():
    pasted = f"Zo\xeb: {FAULT}".replace(" ", "\xa0")
    assert FAULT in xjetson("explain", input=pasted, env={"PYTHONIOENCODING": "ascii"}).stdout


def test_the_writer_of_a_pipe_is_never_cut_off():
    script = f'set -o pipefail; {{ echo "{FAULT}"; head -c 9000000 /dev/zero; }} | "$@" explain'
    assert (
        subprocess.run(["bash", "-c", script, "-", *COMMAND], capture_output=True).returncode == 0
    )


def test_the_manuals_example_is_true():
    manual = (REPOSITORY / "docs/explain.md").read_text()
    log, shown = re.search(
        r'echo "(.*)" . xjetson explain\n```\s+```text\n([^`]*)', manual
    ).groups()
    printed = xjetson("explain", input=log).stdout.splitlines()
    for line, start in zip(printed, shown.splitlines(), strict=True):
        assert line.startswith(start.removesuffix(" ..."))


def test_what_is_not_a_text_log_is_refused(tmp_path):
    log = tmp_path / "my log"
    assert "No such file" in refusal("explain", log)
    assert "Is a directory" in refusal("explain", tmp_path)
    log.write_bytes(gzip.compress(FAULT.encode()))
    assert "zcat" in refusal("explain", log)
    log.write_text(FAULT, encoding="utf-16")
    assert "iconv" in refusal("explain", log)
