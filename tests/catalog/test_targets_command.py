import json
import re
import shlex
import subprocess
import sys

import pytest
from support.cli import REPOSITORY, refusal, shared, xjetson

from xjetson.catalog import boards, releases

PAGE = (REPOSITORY / "docs" / "targets.md").read_text()


def listing(*args):
    return json.loads(xjetson("targets", *args, "--json").stdout)


def names(listed, kind):
    return [item["name"] for item in listed[kind]]


def test_with_no_arguments_everything_is_listed():
    listed = listing()
    assert names(listed, "boards") == list(boards())
    assert names(listed, "releases") == list(releases())
    assert {"tensorflow", "tflite-runtime"} <= set(names(listed, "recipes"))


def test_a_board_narrows_the_releases():
    listed = listing("Jetson", "AGX", "Thor")
    assert [(board["name"], board["sm"]) for board in listed["boards"]] == [("thor", 110)]
    assert names(listed, "releases") == ["7.0", "7.1", "7.2", "7.2.1"]


@pytest.mark.parametrize(
    "text", ["nano 4.6.1", "Model: NVIDIA Jetson Nano Developer Kit - Jetpack 4.6.1 [L4T 32.7.1]"]
)
def test_one_pasted_line_may_name_both(text):
    listed = listing(text)
    assert (names(listed, "boards"), names(listed, "releases")) == (["nano"], ["4.6.1"])


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["xavier"], "Say agx-xavier or xavier-nx."),
        (["Orion Nano", "JetPack 6.2"], "Did you mean orin-nano?"),
        (["raspberry"], "There is no board"),
        (["9.9"], "There is no JetPack 9.9"),
        (["orin nano", "--jetpack", "4.6"], "does not support the Jetson Orin Nano"),
    ],
)
def test_refusals(args, message):
    assert message in refusal("targets", *args)


def test_the_reported_names():
    reports = json.loads(shared("cases", "reports.json").read_text())
    cases = [case for case in reports if case["kind"] == "name"]
    assert cases
    for case in cases:
        given = case["input"]
        args = [given["target"]] if "target" in given else ["--jetpack", given["jetpack"]]
        assert len(listing(*args)["boards" if "target" in given else "releases"]) == 1
        output = xjetson("targets", *args).stdout
        assert any(expected in output for expected in case["expect_any"]), output


def test_the_page_is_current():
    script = REPOSITORY / "scripts" / "update-targets"
    result = subprocess.run([sys.executable, script, "--check"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_the_pages_commands_run():
    outputs = [
        xjetson(*shlex.split(line)[1:]).stdout
        for line in re.search(r"(?s)```sh\n(.*?)```", PAGE)[1].splitlines()
    ]
    assert re.search(r"^4\.6\.1 +32\.7\.1 +Ubuntu 18\.04 +10\.2 ", outputs[1], re.MULTILINE)
    assert names(json.loads(outputs[2]), "releases") == ["6.2"]


def test_the_pages_release_file_loads(tmp_path):
    file = tmp_path / "my release.toml"
    file.write_text("\ufeff" + re.search(r"(?s)```toml\n(.*?)```", PAGE)[1], newline="\r\n")
    (release,) = listing("--release", file)["releases"]
    assert (release["name"], release["l4t"]) == ("my release", ["35.4.1"])
