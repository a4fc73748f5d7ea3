"""Upstream sources from the pool of Debian's archive, by hash."""

import hashlib
import re
from pathlib import Path, PurePosixPath

import requests

from support.cache import cached
from xjetson.catalog import find_release


def _archive():
    sources = Path("/etc/apt/sources.list.d/debian.sources")
    own = sources.exists() and re.search(r"^URIs:\s*(http\S+)", sources.read_text(), re.MULTILINE)
    return own[1] if own else find_release("debian-12").archives["debian"].url


def pool_file(path, sha256):
    name = PurePosixPath(path).name

    def make(folder):
        response = requests.get(f"{_archive()}/{path}", timeout=300)
        response.raise_for_status()
        assert hashlib.sha256(response.content).hexdigest() == sha256, path
        (folder / name).write_bytes(response.content)

    return cached(f"pool-{sha256[:16]}", make) / name
