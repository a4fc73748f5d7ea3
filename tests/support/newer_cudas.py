"""JetPack 6.2 and 7.0 with their own CUDA's real compiler, runtime and Thrust, on Debian 12.

The parts come from NVIDIA's wheels and from conda-forge. All other NVIDIA packages are empty.
"""

import zipfile

from support.archive import Link, make_deb
from support.binaries import pypi_wheel
from support.cache import cached
from support.jetpack_mirror import on_debian
from support.sshd import conda
from xjetson.catalog import find_board, find_release, make_target
from xjetson.sysroot.spec import ARCHITECTURES, package_set


def _wheel(requirement, machine, moves):
    """The wheel's files under nvidia/NAME/ that lie in a key of `moves`, at its value."""
    tags = [f"--platform=manylinux2014_{machine}", f"--platform=manylinux_2_27_{machine}"]
    files = {}
    with zipfile.ZipFile(pypi_wheel(*tags, requirement)) as wheel:
        for name in wheel.namelist():
            folder, _, rest = name.split("/", 2)[-1].partition("/")
            if folder in moves and rest and not rest.endswith(("/", ".py")):
                files[f"{moves[folder]}/{rest}"] = wheel.read(name)
    return files


def _board_files(release, requirements):
    target = f"targets/{release.cuda_target}"
    moves = {"include": f"{target}/include", "lib": f"{target}/lib"}
    files = {f"{target}/lib/libcudart.so": Link(f"libcudart.so.{release.sonames['cudart']}")}
    for requirement in requirements:
        files |= _wheel(requirement, "aarch64", moves)
    return files


def _cuda_12_6(release):
    parts = ["runtime-cu12==12.6.77", "nvcc-cu12==12.6.77", "cccl-cu12==12.6.77"]
    specs = [f"cuda-{name}=12.6" for name in ("nvcc-tools", "nvvm-tools", "nvvm-impl", "crt-tools")]
    prefix = conda("nvcc-12.6", "--no-deps", *specs)
    paths = [path for folder in ("bin", "nvvm") for path in (prefix / folder).rglob("*")]
    host = {str(path.relative_to(prefix)): path for path in sorted(paths) if path.is_file()}
    return _board_files(release, [f"nvidia-cuda-{part}" for part in parts]), host


def _cuda_13_0(release):
    parts = ["runtime==13.0.48", "crt==13.0.48", "nvcc==13.0.48", "cccl==13.0.50"]
    host = _wheel("nvidia-cuda-nvcc==13.0.48", "x86_64", {"bin": "bin"})
    host |= _wheel("nvidia-nvvm==13.0.48", "x86_64", {"bin": "nvvm/bin", "nvvm": "nvvm"})
    return _board_files(release, [f"nvidia-cuda-{part}" for part in parts]), host


def newer_jetpack(name, board):
    """The flags for that JetPack. Every NVIDIA package comes from the --from folder."""
    release = find_release(name)

    def make(folder):
        contents = {"6.2": _cuda_12_6, "7.0": _cuda_13_0}[name](release)
        contents = dict(zip(("sysroot", "toolchain"), contents, strict=True))
        spec = package_set(make_target([find_board(board)], release))
        home = f"usr/local/cuda-{release.versions.cuda}"
        for group in spec.groups.values():
            if spec.repositories[group.repositories[0]].archive != "jetson":
                continue
            version = group.version.replace("*", "1").replace("[012]", "0")
            for package in group.names:
                own = contents[group.side] if package.startswith("cuda-nvcc") else {}
                files = {f"{home}/{path}": content for path, content in own.items()}
                make_deb(folder, package, files, version=version, arch=ARCHITECTURES[group.side])
        (folder / f"like-{name}.toml").write_text(
            f'extends = ["releases/{name}", "families/debian-archive"]\n'
            f'archives.jetson.url = "http://127.0.0.1:9/jetson"\n{on_debian()}'
        )

    folder = cached(f"jetpack-like-{name}", make)
    return ["--target", board, "--release", folder / f"like-{name}.toml", "--from", folder]
