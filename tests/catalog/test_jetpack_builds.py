"""Building with a release of JetPack's form, fetched from a mirror and from installers."""

import json
import re
import shutil

import pytest
from support.binaries import make_wheel
from support.cli import REPOSITORY, xjetson
from support.jetpack_mirror import installed_jetpack, mirrored_jetpack
from support.jetpack_packages import TEGRA, driver_files
from support.newer_cudas import newer_jetpack
from support.roots import real_root

from xjetson.catalog import find_release

CUDNN_PROGRAM = """\
#include <cstdio>
#include <cublas_v2.h>
#include <cudnn.h>
__global__ void kernel() {}
int main() {
  cudnnHandle_t handle;
  std::printf("%d %zu %d\\n", CUDNN_VERSION, cudnnGetVersion(), cudnnCreate(&handle));
}
"""
THRUST_PROGRAM = """\
#include <cstdio>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
float on_gpu() { thrust::device_vector<float> v(3, 2); return thrust::reduce(v.begin(), v.end()); }
int main() {
  thrust::host_vector<int> v(3, 2);
  int sum = thrust::reduce(v.begin(), v.end());
  std::printf("%d.%d %d\\n", __CUDACC_VER_MAJOR__, __CUDACC_VER_MINOR__, sum);
}
"""
DRIVER_PROGRAM = """\
#include <cuda.h>
int main(void) { int version; cuDriverGetVersion(&version); return 0; }
"""


@pytest.fixture(scope="module", params=["mirror", "installers"])
def flags(request):
    with mirrored_jetpack() as mirrored:
        flags = mirrored if request.param == "mirror" else installed_jetpack()
        xjetson("sysroot", "fetch", *flags, "--update")
        yield flags


def shell(flags, folder, script):
    return xjetson("run", *flags, "--", "sh", "-ec", script, cwd=folder).stdout


def check_the_example(flags, tmp_path, sm):
    shutil.copytree(REPOSITORY / "examples" / "saxpy", tmp_path / "saxpy")
    xjetson("build", "./saxpy", *flags, cwd=tmp_path)
    (wheel,) = (tmp_path / "dist").glob("saxpy-*_aarch64.whl")
    (report,) = json.loads(xjetson("inspect", wheel, *flags[:4], "--json").stdout)["files"]
    assert (report["machines"], report["cubin"]) == (["aarch64"], [sm])
    program = "import saxpy; print(saxpy.saxpy.__name__)"
    result = xjetson(
        "run", *flags, "--install", wheel, "--", "python3", "-c", program, cwd=tmp_path
    )
    assert result.stdout == "saxpy\n"


def test_the_example_builds_and_imports(flags, tmp_path):
    check_the_example(flags, tmp_path, 72)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "board", "sm"), [("6.2", "orin-nano", 87), ("7.0", "thor", 110)])
def test_the_nvcc_of_cuda_12_and_13_builds(name, board, sm, tmp_path):
    flags = newer_jetpack(name, board)
    xjetson("sysroot", "fetch", *flags, "--update")
    check_the_example(flags, tmp_path, sm)
    (tmp_path / "main.cu").write_text(THRUST_PROGRAM)
    script = f"nvcc -arch=sm_{sm} -c main.cu; g++ main.o -L/usr/local/cuda/lib64 -lcudart; ./a.out"
    assert shell(flags, tmp_path, script) == f"{find_release(name).versions.cuda} 6\n"


def test_a_program_compiles_against_cudnns_real_headers(flags, tmp_path):
    (tmp_path / "main.cu").write_text(CUDNN_PROGRAM)
    script = "nvcc -arch=sm_72 main.cu -lcudnn -lcublas -o main; ./main"
    assert shell(flags, tmp_path, script) == "8700 8700 1\n"


def test_tensorrt_links_though_the_driver_libraries_that_it_needs_are_missing(flags, tmp_path):
    (tmp_path / "main.cc").write_text("#include <NvInfer.h>\nint main() { getInferLibVersion(); }")
    script = "g++ main.cc -lnvinfer -o main; nvcc main.cc -lnvinfer -o other; "
    script += "readelf -d main other /usr/lib/*/libnvinfer.so; find /usr/lib -name 'libnvdla*'"
    output = shell(flags, tmp_path, script)
    needed = re.findall(r"NEEDED.*\[(libnv.*)\]", output)
    assert needed[:4] == ["libnvinfer.so.8"] * 2 + ["libnvdla_compiler.so", "libnvmedia.so"]
    assert "/libnvdla" not in output


def test_the_driver_in_the_tegra_folder_links_and_loads(flags, tmp_path):
    (tmp_path / "main.c").write_text(DRIVER_PROGRAM)
    script = "gcc main.c -I/usr/local/cuda/include -lcuda -o main; ./main; ldd main"
    assert "libcuda.so.1 => /usr/lib/aarch64-linux-gnu/tegra/" in shell(flags, tmp_path, script)


def test_a_wheel_with_one_generated_x86_object_does_not_fit(tmp_path):
    """The reported case x86-objects-in-generated-kernels."""
    libraries = real_root("xavier-nx", "debian-12").toolchain.tree / "usr/lib"
    files = {"demo/main.so": driver_files()[f"{TEGRA}/libnvos.so"]}
    flags = ["--target", "xavier-nx", "--jetpack", "4.6.1"]
    xjetson("inspect", make_wheel(tmp_path, files), *flags)
    files["demo/kernels.so"] = (libraries / "x86_64-linux-gnu/libz.so.1").read_bytes()
    assert "kernels.so" in xjetson("inspect", make_wheel(tmp_path, files), *flags, code=1).stdout
