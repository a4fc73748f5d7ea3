"""Real build systems make a C++ and CUDA program with an export, and it starts in the root."""

import pytest

from support.bazels import OFFLINE, bazel, offline_flags
from support.cli import xjetson
from support.exports import OUTPUT, assert_runs_on_xavier, run, shell
from support.roots import DEBIAN_12


def test_cmake(toolchain, project):
    file = f"-DCMAKE_TOOLCHAIN_FILE={toolchain}/toolchain.cmake"
    run("cmake", "-GNinja", "-B", "build", file, cwd=project)
    run("cmake", "--build", "build", cwd=project)
    assert OUTPUT in run("ctest", "--test-dir", "build", "--verbose", cwd=project)
    assert_runs_on_xavier(project / "build/scale")


def test_meson(toolchain, project):
    run("meson", "setup", "--cross-file", toolchain / "cross.ini", "build", cwd=project)
    run("meson", "compile", "-C", "build", cwd=project)
    assert OUTPUT in run("meson", "test", "-C", "build", "--verbose", cwd=project)
    assert_runs_on_xavier(project / "build/scale")


def test_shell(toolchain, project):
    script = """
        $CXX -O2 -c main.cc
        nvcc -c gpu/scale.cu
        $CXX main.o scale.o -lcudart -lz -o scale
    """
    shell(toolchain, script, project)
    assert_runs_on_xavier(project / "scale")


def slow(*versions):
    return [pytest.param(version, marks=pytest.mark.slow) for version in versions]


@pytest.mark.parametrize(
    "version",
    [
        "0.19.1",
        "0.26.1",
        "6.5.0",
        *slow("0.17.2", "0.23.2", "0.24.1", "2.0.0", "4.0.0", "5.4.1", "7.7.1"),
    ],
)
def test_bazel(version, toolchain, project, tmp_path):
    options = ["--format", "bazel", "--bazel-version", version, "-o", toolchain]
    xjetson("toolchain", *DEBIAN_12, *options)
    startup = ["--batch", f"--output_user_root={tmp_path}/out", f"--bazelrc={toolchain}/bazelrc"]
    targets = [*offline_flags(version), "-c", "opt", "//:scale", "//:generated"]
    run(*OFFLINE, bazel(version), *startup, "build", *targets, cwd=project, env={"USER": "tester"})
    assert_runs_on_xavier(project / "bazel-bin/scale")
    (generated,) = project.glob("bazel-out/*/*/generated.txt")
    assert generated.read_text() == "made on the host\n"
