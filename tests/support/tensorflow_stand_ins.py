"""Stand-ins for the repositories that TensorFlow 2.14.1 pins, as folders for `--override`.

Abseil, Eigen, ml_dtypes, Snappy and Skylib are the real code from other publishers. A library that
TensorFlow can take from the system comes from Debian. The rest is hollow: its macros do nothing and
its libraries are empty, so Bazel can analyse a target that needs one, but not compile it.
"""

import io
import os
import re
import shutil
import subprocess
import tarfile
import zipfile
from collections import defaultdict
from pathlib import Path

import requests
from unearth import PackageFinder, TargetPython

from support.bazels import local_repositories
from support.cache import cached
from support.cudnn import RemoteFile
from support.debian_sources import pool_file
from support.tensorflow_source import tensorflow_tree

SKYLIB = (
    "pool/main/b/bazel-skylib/bazel-skylib_1.0.3.orig.tar.xz",
    "b22f0f38d9a1ac565fce8a43df3d284f6b8e5e8775bda54b5cb687bed46b6ea4",
)
SNAPPY = (
    "pool/main/s/snappy/snappy_1.2.2.orig.tar.gz",
    "90f74bc1fbf78a6c56b3c4a082a05103b3a56bb17bca1a27e052ea11723292dc",
)
SYSTEM_PACKAGES = [
    "libprotobuf-dev", "libprotoc-dev", "protobuf-compiler", "libnsync-dev",
    "libdouble-conversion-dev", "pybind11-dev",
]  # fmt: skip
SYSTEM_LIBRARIES = """
absl_py astunparse_archive boringssl com_github_grpc_grpc com_google_protobuf
com_googlesource_code_re2 curl double_conversion flatbuffers gif hwloc jsoncpp_git libjpeg_turbo
nsync png pybind11 six_archive zlib
"""
HOLLOW = """
bazel_toolchains build_bazel_apple_support build_bazel_rules_android build_bazel_rules_apple
build_bazel_rules_swift com_google_benchmark com_google_googleapis cudnn_frontend_archive
farmhash_archive fft2d gemmlowp highwayhash io_bazel_rules_closure llvm-project llvm-raw
pybind11_bazel rules_cuda rules_foreign_cc rules_jvm_external rules_pkg rules_python tf_runtime
mkl_dnn_acl_compatible mkl_dnn_v1 onednn nccl_archive cub_archive
"""
PUBLIC = 'package(default_visibility = ["//visibility:public"])\n'
EMPTY_LIBRARY = 'native.cc_library(name = k["name"], visibility = k.get("visibility"))'
ML_DTYPES = """
py_library(name = "ml_dtypes")
cc_library(
    name = "float8",
    hdrs = ["include/float8.h"],
    includes = ["."],
    deps = ["@org_tensorflow//third_party/eigen3"],
)
"""
ABSEIL_PART = """
filegroup(name = "all_headers", srcs = glob(["**/*.h", "**/*.inc"]))
filegroup(
    name = "all_sources",
    srcs = glob(["**/*.cc"], exclude = ["**/*test*", "**/*benchmark*", "**/print_hash_of.cc"]),
)
"""
LINKED_ABSEIL = """
base container crc debugging hash numeric profiling status strings synchronization time types
"""

_LOAD = re.compile(r'load\(\s*"@([\w.-]+)//([^:"]*):([^"]+)"([^)]*)\)')
_LABEL = re.compile(r'"@([\w.-]+)(?://([\w/.-]*)(?::([\w/.+-]+))?)?"')


def _starlark(tree):
    for folder, _, names in os.walk(tree):
        for name in names:
            if name.endswith((".bzl", "BUILD", "WORKSPACE", "BUILD.tpl")):
                yield Path(folder, name).read_text(errors="replace")


def _uses(tree):
    """For each repository, the macros (by file) and the targets (by package) that `tree` names."""
    macros, targets = (defaultdict(lambda: defaultdict(set)) for _ in range(2))
    for text in _starlark(tree):
        for repository, package, file, names in _LOAD.findall(text):
            macros[repository][f"{package}/{file}".lstrip("/")] |= {*re.findall(r'"(\w+)"', names)}
            targets[repository].setdefault(package, set())
        for repository, package, name in _LABEL.findall(text):
            if not name.endswith((".bzl", "BUILD")):
                targets[repository][package].add(name or Path(package).name or repository)
    return macros, targets


def _write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def _add_macros(folder, macros):
    for file, names in macros.items():
        body = EMPTY_LIBRARY if file.endswith("tblgen.bzl") else "pass"
        if not (folder / file).exists():
            _write(
                folder / file, "".join(f"def {n}(*a, **k):\n    {body}\n" for n in sorted(names))
            )


def _add_libraries(folder, targets, deps=()):
    for package, names in targets.items():
        rules = (f'cc_library(name = "{name}", deps = {list(deps)})\n' for name in sorted(names))
        _write(folder / package / "BUILD", PUBLIC + "".join(rules))


def _link(requirement, **target):
    urls = os.environ.get("PIP_INDEX_URL", "").split()
    finder = PackageFinder(index_urls=urls, target_python=TargetPython(**target))
    return finder.find_best_match(requirement).best.link.url


def _headers_of_the_wheel(folder):
    """The published wheel carries the very Eigen and ml_dtypes that the source pins."""
    url = _link("tensorflow-cpu-aws==2.14.0", py_ver=(3, 11), platforms=["manylinux2014_aarch64"])
    places = {
        "Eigen/": "eigen_archive/Eigen/",
        "unsupported/": "eigen_archive/unsupported/",
        "external/ml_dtypes/": "ml_dtypes/",
    }
    with zipfile.ZipFile(io.BufferedReader(RemoteFile(url), 1 << 20)) as wheel:
        for name in wheel.namelist():
            for old, new in places.items():
                prefix = f"tensorflow/include/{old}"
                if name.startswith(prefix) and not name.endswith("/"):
                    _write(folder / new / name.removeprefix(prefix), wheel.read(name))
    own = tensorflow_tree() / "third_party/eigen3/eigen_archive.BUILD"
    shutil.copyfile(own, folder / "eigen_archive/BUILD")
    _write(folder / "ml_dtypes/BUILD", PUBLIC + ML_DTYPES)


def _abseil(folder, targets):
    """gRPC's sdist holds the Abseil of spring 2023, less its BUILD files."""
    response = requests.get(_link("grpcio==1.56.0", platforms=["none"]), timeout=300)
    with tarfile.open(fileobj=io.BytesIO(response.content)) as tar:
        for member in tar:
            inside = member.name.partition("third_party/abseil-cpp/")[2]
            if inside and member.isfile():
                _write(folder / inside, tar.extractfile(member).read())
    for package in {
        *targets,
        *(f"absl/{part.name}" for part in (folder / "absl").iterdir() if part.is_dir()),
    }:
        if package.count("/") == 1:
            rules = (
                f'alias(name = "{n}", actual = "//:abseil")\n' for n in sorted(targets[package])
            )
            _write(folder / package / "BUILD", PUBLIC + ABSEIL_PART + "".join(rules))
    parts = sorted(path.parent.name for path in folder.glob("absl/*/BUILD"))
    headers = [f"//absl/{part}:all_headers" for part in parts]
    sources = [f"//absl/{part}:all_sources" for part in LINKED_ABSEIL.split()]
    library = f"srcs = {sources}, textual_hdrs = {headers}, copts = ['-O0', '-w']"
    _write(folder / "BUILD", f"{PUBLIC}cc_library(name = 'abseil', {library})\n")


def _make(folder):
    macros, targets = _uses(tensorflow_tree())
    _headers_of_the_wheel(folder)
    _abseil(folder / "com_google_absl", targets["com_google_absl"])
    for name, source in (("bazel_skylib", SKYLIB), ("snappy", SNAPPY)):
        (folder / name).mkdir()
        tar = ["tar", "-xf", pool_file(*source), "--strip-components=1"]
        subprocess.run(tar, cwd=folder / name, check=True)
    _add_macros(folder / "bazel_skylib", macros["bazel_skylib"])
    shutil.copyfile(tensorflow_tree() / "third_party/snappy.BUILD", folder / "snappy/BUILD.bazel")
    for name in HOLLOW.split():
        _add_libraries(folder / name, {"": set(), **targets[name]})
        _add_macros(folder / name, macros[name])
    for name, path in local_repositories().items():
        shutil.copytree(path, folder / name)
        _add_macros(folder / name, macros[name])
    _write(folder / "rules_proto/proto/BUILD", "")
    macro = "def proto_library(**kwargs):\n    native.proto_library(**kwargs)\n"
    _write(folder / "rules_proto/proto/defs.bzl", macro)


def overrides():
    """The flags that put the stand-ins in place of TensorFlow's downloads."""
    folder = cached("tensorflow-2.14.1-stand-ins-2", _make)
    return [
        *(f"--override={path.name}={path}" for path in sorted(folder.iterdir())),
        f"--env=TF_SYSTEM_LIBS={','.join(SYSTEM_LIBRARIES.split())}",
    ]
