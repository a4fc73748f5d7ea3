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


def bazel_build(version, toolchain, project, *arguments, command="build", code=0):
    """Offline, in `project` as it stands."""
    startup = [f"--output_user_root={project.parent}/out", f"--bazelrc={toolchain}/bazelrc"]
    argv = [*OFFLINE, bazel(version), "--batch", *startup, command, *offline_flags(version)]
    return run(*argv, *arguments, cwd=project, env={"USER": "tester"}, code=code)


def export_for_bazel(version, toolchain):
    options = ["--format", "bazel", "--bazel-version", version, "-o", toolchain]
    xjetson("toolchain", *DEBIAN_12, *options)


# The slow ones stand on either side of each change in the files that Bazel is given.
SLOW = [
    "0.17.2",
    "0.22.0",
    "0.23.2",
    "0.24.1",
    "0.28.1",
    "1.0.0",
    "2.0.0",
    "4.0.0",
    "5.4.1",
    "7.7.1",
]


@pytest.mark.parametrize(
    "version",
    ["0.19.1", "0.26.1", "6.5.0", *(pytest.param(v, marks=pytest.mark.slow) for v in SLOW)],
)
def test_bazel(version, toolchain, project):
    export_for_bazel(version, toolchain)
    if version.startswith("7."):
        (project / "WORKSPACE.bzlmod").touch()
        build = project / "gpu/BUILD"
        build.write_text(build.read_text().replace("@xjetson", "@@xjetson"))
    bazel_build(version, toolchain, project, "-c", "opt", "//:scale", "//:generated")
    assert_runs_on_xavier(project / "bazel-bin/scale")
    (generated,) = project.glob("bazel-out/*/*/generated.txt")
    assert generated.read_text() == "made on the host\n"


@pytest.mark.slow
def test_the_default_form_on_bazel_6_runs_tests_and_sees_changed_headers(toolchain, project):
    export_for_bazel("7", toolchain)
    (project / "BUILD").write_text(
        'cc_test(name = "t", srcs = ["main.cc"], linkopts = ["-lz"], deps = ["//gpu"])'
    )
    assert "//:t " in (output := bazel_build("6.5.0", toolchain, project, ":t", command="test"))
    assert "PASSED" in output
    (project / "gpu/times.cuh").write_text("#error changed\n")
    assert "#error changed" in bazel_build("6.5.0", toolchain, project, ":t", code=1)
