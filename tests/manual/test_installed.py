"""xjetson as users get it: installed outside the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig

import pytest
from support.cli import REPOSITORY, xjetson
from support.roots import DEBIAN_12, default_store

from xjetson.store.store import MARK
from xjetson.sysroot import read_lock

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


def from_wheel(folder):
    subprocess.run([*PIP, "wheel", "--no-deps", "-w", folder, REPOSITORY], check=True)
    return next(folder.glob("xjetson-*.whl"))


def from_git(folder):
    if not (REPOSITORY / ".git").exists():
        pytest.skip("not a git checkout")
    return f"git+{REPOSITORY.as_uri()}"


@pytest.mark.parametrize("source", [from_wheel, from_git])
def test_an_installed_xjetson_builds_and_inspects_the_example(source, tmp_path):
    place, project = tmp_path / "my site", tmp_path / "my project"
    subprocess.run([*PIP, "install", "--no-deps", "--target", place, source(tmp_path)], check=True)
    shutil.copytree(REPOSITORY / "examples/saxpy", project)

    def installed(*arguments):
        """-S leaves out the checkout, which site-packages names; the dependencies are there too."""
        env = {**os.environ, "PYTHONPATH": f"{place}:{sysconfig.get_path('purelib')}"}
        command = [sys.executable, "-S", place / "bin/xjetson", *arguments]
        return subprocess.check_output(command, cwd=project, env=env, text=True).strip()

    wheel = installed("build", ".", *DEBIAN_12, "--no-cache")
    assert "fits xavier-nx (sm_72)" in installed("inspect", wheel, *DEBIAN_12)
    assert "Bazel 0.26.1" in installed("build", "--target=nano", "--jetpack=4.3", "--dry-run")
    assert "Cause" in installed("explain", write(tmp_path, "No space left on device\n")).title()


def write(folder, text):
    (folder / "log").write_text(text)
    return folder / "log"


@pytest.mark.slow
def test_ci_builds_from_a_lock_and_the_cached_downloads(tmp_path):
    project = shutil.copytree(REPOSITORY / "examples/saxpy", tmp_path / "project")
    config = 'target = "xavier-nx"\nrelease = "debian-12"\nlock = "xjetson.lock"\n'
    (project / "xjetson.toml").write_text(config)
    xjetson("sysroot", "fetch", cwd=project)
    (downloads := tmp_path / "store/downloads").mkdir(parents=True)
    for name in {MARK, *(p.sha256 for p in read_lock(project / "xjetson.lock").packages)}:
        shutil.copy(default_store().path / "downloads" / name, downloads)
    result = xjetson("build", ".", cwd=project, env={"XJETSON_HOME": downloads.parent})
    assert "Downloading" not in result.stderr and "Reading the index" not in result.stderr
    assert (project / result.stdout.strip()).is_file()
