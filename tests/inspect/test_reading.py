"""What is read from real binaries, wherever they lie."""

import io
import random
import subprocess
import sys
import tarfile
import zipfile

import pytest
from support.binaries import make_wheel, sample, samples

from xjetson.inspect import read_report
from xjetson.inspect.binaries import read_binary
from xjetson.inspect.stream import CHUNK, HEAD, TAIL, Member, Stream
from xjetson.zstd import zstd


@pytest.mark.parametrize(
    ("name", "machines", "cubin", "ptx", "cuda"),
    [
        ("lz4.so", ("aarch64",), (53, 72), (72,), "11.8"),
        ("mixed.so", ("aarch64",), (53, 72, 87), (72,), "11.8"),
        ("rodata.so", ("aarch64",), (53,), (), "11.8"),
        ("rdc.so", ("aarch64",), (72,), (), "11.8"),  # Its PTX is only the device linker's input.
        ("liba.a", ("aarch64",), (53, 72), (72,), "11.8"),
        ("b.o", ("aarch64",), (87,), (), "11.8"),
        ("a.cubin", (), (53,), (), "11.8"),
        ("a.ptx", (), (), (53,), "11.8"),
        ("a.fatbin", (), (53,), (), "11.8"),
        ("new87.cubin", (), (87,), (), "13.0"),
        ("new110.cubin", (), (110,), (), "13.0"),
        ("zstd.fatbin", (), (87, 110), (87,), "13.0"),
    ],
)
def test_gpu_code_is_found_in_each_form(name, machines, cubin, ptx, cuda):
    report = read_report(samples() / name)
    assert (report.machines, report.cubin, report.ptx) == (machines, cubin, ptx)
    assert report.built_for == {"cuda": (cuda,)}
    assert report.has_gpu_code


def test_ptx_versions_and_compression_come_from_entry_headers():
    def ptx(name):
        (code,) = (code for code in read_report(samples() / name).codes if code.kind == "ptx")
        return code.isa, code.zstd

    assert ptx("lz4.so") == ptx("a.ptx") == ((7, 8), False)
    assert ptx("zstd.fatbin") == ((9, 0), True)


def test_a_stub_without_kernels_is_listed_but_is_no_gpu_code():
    report = read_report(samples() / "host.o")
    assert report.cubin == (53,)
    assert not report.has_gpu_code


def test_libraries_and_symbol_versions(tmp_path):
    files = {
        "demo/text.so": sample("plain.so"),
        "demo/user.so": sample("patched.so"),
        "demo.libs/libhelper.so.1": sample("libhelper.so.1"),
        "demo-1.0.data/scripts/tool": sample("program"),
    }
    report = read_report(make_wheel(tmp_path, files))
    assert {"libstdc++.so.6", "libc.so.6"} <= set(report.needed)
    assert report.needed_inside == ("libhelper.so.1",)
    assert (report.glibc, report.glibcxx) == ("2.34", "3.4.21")
    assert [binary.kind for binary in report.binaries] == ["program", *["library"] * 3]
    assert report.binaries[-1].search_path == ("$ORIGIN/../demo.libs",)
    assert not report.uses_cuda


def test_a_fatbin_counts_in_a_data_file_but_not_in_a_wheels_static_archive(tmp_path):
    files = {"demo/model.bin": b"abc" + sample("zstd.fatbin"), "demo/liba.a": sample("liba.a")}
    assert read_report(make_wheel(tmp_path, files)).cubin == (87, 110)


@pytest.mark.parametrize("form", ["folder", "zip", "tar", "gz", "xz", "bz2", "zst"])
def test_folders_and_archives_give_the_same_report(tmp_path, form):
    folder = tmp_path / "my libs"
    (folder / "lib").mkdir(parents=True)
    (folder / "lib/libk.so.1.0").write_bytes(sample("lz4.so"))
    (folder / "lib/libk.so.1").symlink_to("libk.so.1.0")
    (folder / "README").write_text("text")
    path = folder if form == "folder" else tmp_path / "packed"
    if form == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.write(folder / "lib/libk.so.1.0", "lib/libk.so.1.0")
    elif form != "folder":
        with tarfile.open(path, "w" if form in ("tar", "zst") else f"w:{form}") as tar:
            tar.add(folder, ".")
        if form == "zst":
            path.write_bytes(zstd.compress(path.read_bytes()))
    report = read_report(path)
    assert [binary.member for binary in report.binaries] == ["lib/libk.so.1.0"]
    assert (report.cubin, report.wheel) == ((53, 72), None)
    assert form == "zip" or "libk.so.1" in report.shipped


CUDA_CONFIG = "tensorflow/include/external/local_config_cuda/cuda/cuda/cuda_config.h"
BUILD_INFO = "demo-1.0.data/purelib/tensorflow/python/platform/build_info.py"
TENSORRT_CONFIG = "tensorflow/include/external/local_config_tensorrt/tensorrt/tensorrt_config.h"


def defines(**versions):
    return "".join(f'#define TF_{name}_VERSION "{text}"\n' for name, text in versions.items())


@pytest.mark.parametrize(
    ("files", "opened", "built_for"),
    [
        (
            {
                CUDA_CONFIG: defines(CUDA="10.2", CUDA_LIB="10", CUDNN="8"),
                BUILD_INFO: "is_cuda_build = True\ncuda_version_number = '10'\n",
            },
            {"libcudart.so.10.2", "libcublas.so.10", "libcudnn.so.8"},
            {"cuda": ("10.2",), "cudnn": ("8",)},
        ),
        (
            {
                CUDA_CONFIG: defines(CUDA="11.4", CUDART="11.0", CUBLAS="11", CUFFT="10"),
                TENSORRT_CONFIG: defines(TENSORRT="8"),
            },
            {"libcudart.so.11.0", "libcublas.so.11", "libcufft.so.10", "libnvinfer.so.8"},
            {"cuda": ("11.4",), "tensorrt": ("8",)},
        ),
        (
            {BUILD_INFO: "OrderedDict([('cuda_version', '12.2'), ('cudnn_version', '8')])"},
            {"libcudart.so.12", "libcudnn.so.8"},
            {"cuda": ("12.2",), "cudnn": ("8",)},
        ),
        ({CUDA_CONFIG: defines(CUDA="", CUDNN=""), BUILD_INFO: "is_cuda_build = False"}, set(), {}),
    ],
)
def test_what_tensorflow_opens_at_run_time(tmp_path, files, opened, built_for):
    report = read_report(make_wheel(tmp_path, files))
    assert opened <= {one.soname for one in report.opened}
    assert report.built_for == built_for
    assert report.uses_cuda == bool(opened)


def test_tables_in_the_middle_of_a_large_member_are_reached_by_another_pass():
    library = bytearray(sample("lz4.so") + bytes(HEAD + 2 * TAIL))
    section_table = int.from_bytes(library[40:48], "little")
    names = section_table + 64 * int.from_bytes(library[62:64], "little") + 24
    start = int.from_bytes(library[names : names + 8], "little")
    moved = HEAD + 4 * CHUNK
    library[moved : moved + 1024] = library[start : start + 1024]
    library[names : names + 8] = moved.to_bytes(8, "little")
    passes = []

    def chunks():
        passes.append(file := io.BytesIO(library))
        return iter(lambda: file.read(CHUNK), b"")

    binary = read_binary("k.so", Stream(Member("k.so", len(library), chunks)))
    assert binary.fatbins == read_report(samples() / "lz4.so").binaries[0].fatbins
    assert len(passes) == 2


MEASURE = """
import re, sys
sys.addaudithook(lambda event, args: event == "open" and args[2] & 3 and sys.exit(f"wrote {args}"))
from xjetson.cli.main import main
assert main(["inspect", sys.argv[1]]) == 0
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def test_a_large_wheel_takes_little_memory_and_no_file_is_written(tmp_path):
    block = random.Random(1).randbytes(1 << 15) * 32
    path = make_wheel(tmp_path, {})
    with zipfile.ZipFile(path, "a") as wheel, wheel.open("demo/big.so", "w") as member:
        member.write(sample("lz4.so"))
        for _ in range(200):
            member.write(block)
    command = [sys.executable, "-B", "-c", MEASURE, path]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert "Compute capabilities: 5.3 7.2" in lines[1]
    assert int(lines[-1]) < 100_000
