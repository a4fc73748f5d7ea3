"""The manual's commands make a C++ and CUDA program with an export, and it starts in the root."""

import re
import shlex
import shutil

import pytest
from support.bazels import OFFLINE, bazel, offline_flags
from support.cli import REPOSITORY, xjetson
from support.exports import OUTPUT, assert_runs_on_xavier, run, shell
from support.jetpack_mirror import mirrored_jetpack
from support.newer_cudas import newer_jetpack
from support.roots import DEBIAN_12

from xjetson.inspect import read_report

# These stand on either side of each change in the files that Bazel is given.
SLOW_BAZELS = "0.17.2 0.22.0 0.23.2 0.24.1 0.28.1 1.0.0 2.0.0 3.5.1 4.0.0 5.4.1 7.7.1"


def manual(heading):
    page = (REPOSITORY / "docs/toolchains.md").read_text()
    return re.search(rf"## {heading}\n.*?```sh\n(.*?)```", page, re.DOTALL)[1]


@pytest.mark.parametrize(
    ("heading", "program"),
    [("CMake", "build/scale"), ("Meson", "build/scale"), ("Make and the shell", "scale")],
)
def test_the_manual(heading, program, project):
    assert OUTPUT in run("bash", "-ec", manual(heading), cwd=project)
    assert_runs_on_xavier(project / program)


def with_bazel(version, script, project, code=0):
    """Run a script in which `bazel` is that version, offline."""
    argv = [*OFFLINE, str(bazel(version)), "--batch", f"--output_user_root={project.parent}/out"]
    function = f'bazel() {{ {shlex.join(argv)} "$@" {shlex.join(offline_flags(version))}; }}\n'
    return run("bash", "-ec", function + script, cwd=project, env={"USER": "tester"}, code=code)


def export_for_bazel(version, toolchain):
    options = ["--format", "bazel", "--bazel-version", version, "-o", toolchain]
    xjetson("toolchain", *DEBIAN_12, *options)


@pytest.mark.parametrize(
    "version",
    [
        *("0.19.1", "0.26.1", "6.5.0"),
        *(pytest.param(version, marks=pytest.mark.slow) for version in SLOW_BAZELS.split()),
    ],
)
def test_bazel(version, toolchain, project):
    export_for_bazel(version, toolchain)
    if version.startswith("7."):
        (project / "WORKSPACE.bzlmod").touch()
        build = project / "gpu/BUILD"
        build.write_text(build.read_text().replace("@xjetson", "@@xjetson"))
    with_bazel(version, manual("Bazel"), project)
    assert_runs_on_xavier(project / "bazel-bin/scale")
    (generated,) = project.glob("bazel-out/*/*/generated.txt")
    assert generated.read_text() == "made on the host\n"


@pytest.mark.slow
def test_the_default_form_on_bazel_6_runs_tests_and_sees_changed_headers(toolchain, project):
    export_for_bazel("7", toolchain)
    (project / "BUILD").write_text(
        'cc_test(name = "t", srcs = ["main.cc"], linkopts = ["-lz"], deps = ["//gpu"])'
    )
    script = "bazel --bazelrc=toolchain/bazelrc test --test_output=all :t"
    assert OUTPUT in with_bazel("6.5.0", script, project)
    (project / "gpu/times.cuh").write_text("#error changed\n")
    assert "#error changed" in with_bazel("6.5.0", script, project, code=1)


@pytest.fixture
def own_export(tmp_path):
    yield tmp_path / "tool chain"
    shutil.rmtree(tmp_path / "tool chain", ignore_errors=True)


def test_tensorrt_links_from_a_jetpack_in_nvidias_layout(own_export, tmp_path):
    with mirrored_jetpack() as jetpack:
        xjetson("toolchain", *jetpack, "--format", "env", "-o", own_export)
    (tmp_path / "infer.cu").write_text(
        "#include <NvInfer.h>\n#include <cuda.h>\n#include <cudnn.h>\n"
        "__global__ void Nothing() {}\nint main() { return getInferLibVersion() + cuInit(0); }\n"
    )
    shell(own_export, "nvcc infer.cu -lnvinfer -lcuda -o infer", tmp_path)
    report = read_report(tmp_path / "infer")
    assert {"libnvinfer.so.8", "libcuda.so.1"} <= set(report.needed)
    assert list(report.cubin) == [72]


@pytest.mark.slow
@pytest.mark.parametrize(("jetpack", "board", "sm"), [("6.2", "orin-nx", 87), ("7.0", "thor", 110)])
def test_the_nvcc_of_newer_jetpacks(own_export, tmp_path, jetpack, board, sm):
    xjetson("toolchain", *newer_jetpack(jetpack, board), "--format", "env", "-o", own_export)
    (tmp_path / "k.cu").write_text("#include <cuda/std/array>\n__global__ void Nothing() {}\n")
    shell(own_export, "nvcc -c k.cu", tmp_path)
    assert list(read_report(tmp_path / "k.o").cubin) == [sm]
