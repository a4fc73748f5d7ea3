"""How closely a root stands in for the board."""

import signal
import subprocess

import pytest
from support.cli import xjetson
from support.roots import DEBIAN_12, debian_packages, real_root

from xjetson.catalog import boards
from xjetson.root import PATH, View
from xjetson.toolchain.tools import QEMU, host_tool

SOURCE = """\
#include <map>
#include <string>
long double total(const std::map<std::string, double>& weights) {
  long double sum = 0;
  for (const auto& item : weights) sum += item.first.size() * item.second;
  return sum;
}
"""
INSTRUCTIONS = {
    "crc": "crc32b w0, w0, w0",
    "atomics": "mov x1, sp; ldadd xzr, x0, [x1]",
    "fp16": "fadd h0, h0, h0",
    "dotprod": "sdot v0.4s, v0.16b, v0.16b",
    "sve": "rdvl x0, 1",
}
HAS = {
    "t210": {"crc"},
    "t186": {"crc"},
    "t194": {"crc", "atomics", "fp16"},
    "t234": {"crc", "atomics", "fp16", "dotprod"},
    "t264": set(INSTRUCTIONS),
}


@pytest.fixture(scope="module")
def root():
    return real_root("xavier-nx", "debian-12")


def output(root, script, folder, mounts=None):
    view = View({"/work": folder, **(mounts or {})}, cwd="/work")
    result = root.capture(["bash", "-ec", script], view)
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout.decode()


def test_the_cross_compiler_makes_the_same_bytes_as_the_boards_own(root, tmp_path):
    """Apart from the package's revision in .comment, which -fno-ident leaves out."""
    names = ["g++-11", "gcc-11", "libisl23", "libmpc3", "libmpfr6", "libgmp10", "libzstd1"]
    native = debian_packages("native-gcc-11", "bookworm", "arm64", names)
    (tmp_path / "a.cc").write_text(SOURCE)
    script = """
        g++ -O2 -fno-ident -c a.cc -o cross.o
        export PATH=/native/usr/bin:$PATH LD_LIBRARY_PATH=/native/usr/lib/aarch64-linux-gnu
        /usr/bin/file -bL "$(g++-11 -print-prog-name=cc1plus)" "$(command -v as)"
        g++-11 -O2 -fno-ident -c a.cc -o own.o"""
    assert output(root, script, tmp_path, {"/native": native}).count("ARM aarch64") == 2
    assert (tmp_path / "cross.o").read_bytes() == (tmp_path / "own.o").read_bytes()


def test_an_instruction_that_the_board_lacks_dies_here_too(root, tmp_path):
    for name, text in INSTRUCTIONS.items():
        (tmp_path / f"{name}.s").write_text(
            f".globl _start\n_start: {text}\nmov x0, 0\nmov x8, 93\nsvc 0\n"
        )
    build = "as -march=armv8.2-a+fp16+dotprod+sve {0}.s -o {0}.o; ld {0}.o -o {0}"
    output(root, "\n".join(map(build.format, INSTRUCTIONS)), tmp_path)
    for soc in {board.soc for board in boards().values()}:
        qemu = [root.toolchain.tree / QEMU, "-cpu", soc.qemu_cpu]
        runs = {
            n: subprocess.run([*qemu, n], cwd=tmp_path, capture_output=True) for n in INSTRUCTIONS
        }
        assert {name for name, run in runs.items() if run.returncode == 0} == HAS[soc.name]
    on_nano = "run", "--target", "nano", "--release", "debian-12", "--", "./atomics"
    xjetson(*on_nano, cwd=tmp_path, code=128 + signal.SIGILL)
    xjetson("run", *DEBIAN_12, "--", "./atomics", cwd=tmp_path)


def test_compilers_and_shell_are_x86_and_python_is_the_boards(root, tmp_path):
    script = "for p in {}; do file -bL $(command -v $p); done"
    fast = "gcc g++ cc as ar nvcc ptxas make cmake ninja git sh awk sed /opt/x86/bin/python3"
    assert output(root, script.format(fast), tmp_path).count("x86-64,") == len(fast.split())
    assert output(root, script.format("python python3 pkg-config"), tmp_path).count("aarch64,") == 3


def test_an_archive_of_lto_objects_links(root, tmp_path):
    (tmp_path / "f.c").write_text("int f(void) { return 0; }")
    (tmp_path / "main.c").write_text("int f(void); int main(void) { return f(); }")
    script = "gcc -flto -c f.c; ar rcs libf.a f.o; gcc -flto main.c libf.a; ./a.out; nm libf.a"
    assert " T f" in output(root, script, tmp_path)


def test_the_standard_library_is_compiled_beforehand(root, tmp_path):
    said = output(root, "python3 -v -c 'import json' 2>&1", tmp_path)
    assert "decoder.cpython-311.pyc matches" in said


def test_the_pinned_tools_need_nothing_of_an_older_release_or_of_the_host(tmp_path):
    old = real_root("nano", "debian-11")
    assert "cmake version 3.31" in output(old, "ninja --version; cmake --version", tmp_path)
    for name in ("bwrap", "proot", "patchelf"):
        command = [*host_tool(old.toolchain.tree, name), "--version"]
        result = subprocess.run(command, env={"LD_DEBUG": "libs"}, capture_output=True, text=True)
        loaded = [line for line in result.stderr.splitlines() if "calling init" in line]
        assert loaded and all(str(old.toolchain.tree) in line for line in loaded)


def test_the_files_are_those_of_dpkg_deb(root, tmp_path):
    sysroot, compared = root.store.path / "sysroots" / root.lock.id / "tree", 0
    for package in root.lock.packages:
        if package.side == "sysroot" and package.size < 3e6 and not package.only:
            deb = root.store.path / "downloads" / package.sha256
            subprocess.run(["dpkg-deb", "-x", deb, tmp_path], check=True)
    documents = {"doc", "doc-base", "man", "info", "locale", "lintian", "bug"}
    for path in tmp_path.rglob("*"):
        name = path.relative_to(tmp_path)
        if name.parts[:2] == ("usr", "share") and documents & set(name.parts[2:3]):
            continue
        if path.is_symlink():
            assert (sysroot / name).resolve().is_relative_to(sysroot)
            assert (sysroot / name).is_symlink() or (sysroot / name).exists()
        elif path.is_file():
            assert (sysroot / name).read_bytes() == path.read_bytes()
            compared += 1
    assert compared > 3000


@pytest.mark.slow
def test_the_exported_tarball_is_a_root_that_compiles(root, tmp_path):
    xjetson("sysroot", "export", *DEBIAN_12, "-o", tmp_path / "root.tar.gz")
    (tree := tmp_path / "tree").mkdir()
    subprocess.run(["tar", "-xf", "../root.tar.gz", "--no-same-owner"], cwd=tree, check=True)
    (tree / "tmp/a.cu").write_text("__global__ void k() {}")
    script = "cd /tmp; nvcc -arch=sm_72 -c a.cu; cuobjdump -lelf a.o"
    command = [*host_tool(tree, "bwrap"), "--bind", tree, "/", "--dev", "/dev", "--proc", "/proc"]
    command += ["--unshare-all", "/bin/sh", "-ec", script]
    assert b"sm_72" in subprocess.check_output(command, env={"PATH": PATH})
