"""The flags for a target, and what Bazel is told."""

import random
import shlex

import pytest

from xjetson.catalog import find_boards, find_release, make_target
from xjetson.errors import UsageError
from xjetson.toolchain import bazel, flags


def test_several_boards_get_each_cubin_and_the_oldest_cpu():
    target = make_target(find_boards("xavier-nx,nano"), find_release("debian-12"))
    assert flags.nvcc_flags(target) == (
        "-gencode=arch=compute_53,code=sm_53",
        "-gencode=arch=compute_72,code=sm_72",
        "-gencode=arch=compute_72,code=compute_72",
    )
    assert flags.cmake_architectures(target) == "53-real;72"
    assert flags.torch_architectures(target) == "5.3;7.2+PTX"
    assert flags.cpu_flags(target)[0] == "-march=armv8-a+crc"


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ("0.19", (0, 19)),
        (" 6.5.0\r\n", (6, 5)),
        ("7", (7, 0)),
        ("7.x", (7, 0)),
        ("v5.4.1", (5, 4)),
        ("8.0.0rc2", (8, 0)),
        ("Bazel 0.26.1", (0, 26)),
        ("bazel 6.5.0- (@non-git)", (6, 5)),
        ("Build label: 3.5.1- (@non-git)", (3, 5)),
    ],
)
def test_versions_as_people_paste_them(text, version):
    assert bazel.parse_version(text) == version


@pytest.mark.parametrize("text", ["", "latest", "6,5", "6 7", "1" * 5000])
def test_what_is_no_version(text):
    with pytest.raises(UsageError, match="not a Bazel version"):
        bazel.parse_version(text)


def test_any_option_survives_a_bazelrc():
    """Bazel splits a line as a POSIX shell does."""
    chance = random.Random(1)
    for _ in range(500):
        option = "--" + "".join(chance.choices("a \t\\'\"#=é", k=chance.randrange(12)))
        assert shlex.split(bazel.rc_lines("build", [option]), comments=True) == ["build", option]
    with pytest.raises(UsageError, match="line break"):
        bazel.rc_lines("build", ["--copt=a\nbuild --copt=b"])
