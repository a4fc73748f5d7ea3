"""A real board as the target."""

import os
import shlex
import subprocess
import sys

import pytest
from support.binaries import make_wheel, sample
from support.cli import COMMAND, refusal

from xjetson.errors import UsageError
from xjetson.inspect.machine import on_jetson, read_machine

NANO = {
    "compatible": "nvidia,p3449-0000-b00+p3448-0000-b00\nnvidia,jetson-nano\nnvidia,tegra210",
    "model": "NVIDIA Jetson Nano Developer Kit",
    "release": "# R32 (release), REVISION: 3.1, GCID: 18186506, BOARD: t210ref, EABI: aarch64",
    "glibc": "glibc 2.27",
    "python": "3.6.9",
    "pip": "21.3.1",
    "libraries": "2 libs found\n\tlibcudart.so.10.0 (libc6,AArch64) => /x\nlibown.so.1\nstubs",
    "end": "",
}
TX2 = {"compatible": "nvidia,quill\nnvidia,tegra186", "release": "# R28 (release), REVISION: 2.1"}


def machine(**changes):
    facts = {name: text for name, text in {**NANO, **changes}.items() if text is not None}
    output = "".join(f"\n@xjetson {name}\n{text}\n" for name, text in facts.items())
    return read_machine(f"Welcome to Ubuntu\n{output}".replace("\n", "\r\n"), "The board")


def test_the_target_has_the_boards_own_versions():
    nano = machine()
    assert str(nano.target) == "nano (sm_53), JetPack 4.3, Python 3.6"
    assert nano.libraries == {"libcudart.so.10.0", "libown.so.1"}
    assert nano.target.release.versions.pip == "21.3.1"
    assert machine(python="3.11.4").target.python_full == "3.11.4"
    assert machine(pip="").pip is None


def test_the_release_without_its_file_or_from_an_l4t_of_two_jetpacks():
    assert machine(release="", core="32.2.1-20190812212815").target.release.name == "4.2.2"
    assert machine(**TX2, libraries="libnvparsers.so.4").target.release.name == "3.3"


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"compatible": "raspberrypi,4-model-b"}, "no Jetson"),
        ({"release": ""}, "neither /etc/nv_tegra_release"),
        ({"release": "# R99 (release), REVISION: 1.0"}, "does not know"),
        ({"python": ""}, "does not have that Python"),
        ({"end": None}, "did not answer in full"),
    ],
)
def test_what_is_no_known_board(changes, words):
    with pytest.raises(UsageError, match=words):
        machine(**changes)


@pytest.mark.skipif(on_jetson(), reason="this is a Jetson")
def test_local_is_refused_on_another_machine(tmp_path):
    assert "no Jetson" in refusal("inspect", make_wheel(tmp_path, {}), "--target", "local")


AS_XAVIER_NX = r"""set -e
mount -t tmpfs tmpfs /sys/firmware
mkdir -p /sys/firmware/devicetree/base
printf 'nvidia,p3509-0000+p3668-0000\0nvidia,tegra194\0' > /sys/firmware/devicetree/base/compatible
exec "$@"
"""


def test_on_a_jetson_the_default_target_is_that_board(tmp_path):
    """A mount namespace gives the device tree, and two scripts answer for the packages."""
    as_board = ["unshare", "-Urm", "sh", "-c", AS_XAVIER_NX, "sh"]
    if subprocess.run([*as_board, "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace")
    scripts = {
        "dpkg-query": "echo 35.4.1-20230801124926",
        "ldconfig": "true",
        "python3": f'exec {shlex.quote(sys.executable)} "$@"',
    }
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    command = [*as_board, *COMMAND, "inspect", make_wheel(tmp_path, {"k.so": sample("lz4.so")})]
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "LD_LIBRARY_PATH": str(tmp_path)}

    def answer():
        return subprocess.run(command, env=env, capture_output=True, text=True).stdout

    if not os.path.exists("/usr/local/cuda/lib64/libcudart.so.11.0"):
        assert "has not installed" in answer()
    (tmp_path / "libcudart.so.11.0").touch()
    assert ": fits xavier-nx (sm_72), JetPack 5.1.2, Python 3." in answer()
