"""A JetPack that builds: real CUDA in NVIDIA's layout, from a signed mirror or from installers.

The release files take their package names from JetPack 5's. Debian 12 stands in for Ubuntu.
"""

import hashlib
import shutil
from contextlib import contextmanager
from pathlib import Path

from support import cudnn, jetpack_packages
from support.archive import COMPRESSORS, Signer, make_deb, publish, serve, tar_bytes
from support.cache import cached
from support.jetpack_packages import L4T, TENSORRT
from xjetson.catalog import find_release

SUITE = "r35.4"
TARBALL = f"Jetson_Linux_R{L4T}_aarch64.tbz2"

ON_DEBIAN = """\
distribution = "Debian 12"
packaged_pythons = ["{debian.pythons[3.11]}"]
repositories.debian = {{ archive = "debian", suite = "bookworm" }}

[groups]
base.repositories = ["debian"]
uname.repositories = ["debian"]
python.repositories = ["debian"]
compilers.repositories = ["debian"]
shell.repositories = ["debian"]

[versions]
{versions}
"""
CUDA_11_8 = f"""\
l4t = ["{L4T}"]
boards = ["xavier-nx"]
sonames.cupti = "11.8"
variables.nvinfer = "8"
"""
FROM_ARCHIVE = """\
extends = ["releases/5.1.2", "families/debian-archive"]
archives.jetson = {{ url = "http://127.0.0.1:9/jetson", fingerprints = ["{fingerprint}"] }}
"""
FROM_INSTALLERS = f"""\
extends = [
    "families/jetpack-installers", "families/ubuntu-20.04", "families/cuda-11.4",
    "families/cudnn-8", "families/debian-archive",
]
installers.cuda = {{ file = "cuda-repo-l4t-*_arm64.deb", where = "the test" }}
installers.nvcc = {{ file = "cuda-repo-ubuntu*_amd64.deb", where = "the test" }}
installers.driver-t186.file = "{TARBALL}"
"""


def nested_deb(folder, name, debs, **options):
    """One of NVIDIA's local repositories: a package that holds packages."""
    files = {f"var/{name}/{deb.name}": deb for deb in debs}
    return make_deb(folder, name, files, compression="", **options)


def driver_tarball(path, files):
    """NVIDIA's driver package: a tarball in a tarball."""
    inner = COMPRESSORS[".bz2"](tar_bytes(files))
    outer = {"Linux_for_Tegra/flash.sh": "", "Linux_for_Tegra/nv_tegra/nvidia_drivers.tbz2": inner}
    path.write_bytes(COMPRESSORS[".bz2"](tar_bytes(outer)))


def on_debian(**versions):
    """The end of a release file that puts Debian 12 in Ubuntu's place."""
    debian = find_release("debian-12")
    versions |= debian.versions.model_dump(exclude={"cuda", "ptx"}, exclude_none=True)
    lines = "\n".join(f'{name} = "{value}"' for name, value in versions.items())
    return ON_DEBIAN.format(debian=debian, versions=lines)


def _make(folder):
    archive, installers = folder / "jetson", folder / "installers"
    common, soc, host = (archive / path for path in ("common", "t194", "x86_64/focal"))
    cuda = jetpack_packages.board_cuda(common / "pool/main/c/cuda")
    tensorrt = jetpack_packages.tensorrt(common / "pool/main/t/tensorrt")
    cudnn_debs = [Path(shutil.copy(deb, common / "pool/main/c")) for deb in cudnn.cudnn_debs()]
    nvcc = jetpack_packages.host_cuda(host / "pool/main/c/cuda")

    ending = CUDA_11_8 + on_debian(cuda="11.8", ptx="7.8", cudnn=cudnn.VERSION, tensorrt=TENSORRT)
    signer = Signer(folder / "key")
    shutil.copy(signer.public, archive / "jetson-ota-public.asc")
    publish(common, SUITE, cuda + cudnn_debs + tensorrt, signer)
    publish(soc, SUITE, jetpack_packages.driver(soc / "pool/main/n"), signer)
    publish(host, SUITE, nvcc, signer)
    header = FROM_ARCHIVE.format(fingerprint=signer.fingerprint)
    (folder / "mirrored.toml").write_text(header + ending)

    nested_deb(installers, "cuda-repo-l4t-11-8-local", cuda)
    nested_deb(installers, "cuda-repo-ubuntu2004-11-8-local", nvcc, arch="amd64")
    nested_deb(installers, "nv-tensorrt-repo-ubuntu2004-ga-cuda11.8", tensorrt)
    for deb in cudnn_debs:
        shutil.copy(deb, installers)
    driver_tarball(installers / TARBALL, jetpack_packages.driver_files())
    (folder / "installed.toml").write_text(FROM_INSTALLERS + ending)


def _folder():
    sources = b"".join(Path(p).read_bytes() for p in (__file__, jetpack_packages.__file__))
    return cached(f"jetpack-mirror-{hashlib.sha256(sources).hexdigest()[:8]}", _make)


@contextmanager
def mirrored_jetpack():
    """The flags that name the release and its mirror, which is served meanwhile."""
    folder = _folder()
    with serve(folder) as server:
        mirror = f"jetson={server.url}/jetson"
        yield ["--target", "xavier-nx", "--release", folder / "mirrored.toml", "--mirror", mirror]


def installed_jetpack():
    """The flags that name the same content as NVIDIA's installers would deliver it."""
    folder = _folder()
    release, installers = folder / "installed.toml", folder / "installers"
    return ["--target", "xavier-nx", "--release", release, "--from", installers]
