"""Upstream sources from the pool of Debian's archive, by hash."""

import hashlib
from pathlib import PurePosixPath

import requests

from support.cache import cached
from support.roots import debian_mirror


def pool_file(path, sha256):
    name = PurePosixPath(path).name

    def make(folder):
        response = requests.get(f"{debian_mirror()}/{path}", timeout=300)
        response.raise_for_status()
        assert hashlib.sha256(response.content).hexdigest() == sha256, path
        (folder / name).write_bytes(response.content)

    return cached(f"pool-{sha256[:16]}", make) / name
