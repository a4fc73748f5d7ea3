"""TensorFlow's real source, which Debian's archive carries."""

import subprocess

from support.cache import cached
from support.debian_sources import pool_file

VERSION = "2.14.1"
POOL_PATH = f"pool/main/t/tensorflow/tensorflow_{VERSION}+dfsg.orig.tar.xz"
SHA256 = "9dfff0627def4e999f66a80d0fb57fd0651d12d525dcd67d6c24f1e9bca72b93"


def tensorflow_archive():
    """The .tar.xz, with one folder at its top."""
    return pool_file(POOL_PATH, SHA256)


def tensorflow_tree():
    """The unpacked source. Tests share it: copy what you change."""

    def make(folder):
        tar = ["tar", "-xf", tensorflow_archive(), "--strip-components=1"]
        subprocess.run(tar, cwd=folder, check=True)

    return cached(f"tensorflow-{VERSION}", make)
