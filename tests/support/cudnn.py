"""cuDNN's real headers, out of NVIDIA's wheel, without the 700 MB of libraries beside them."""

import io
import os
import zipfile
from pathlib import Path

import requests
from unearth import PackageFinder, TargetPython

from support.cache import cached

VERSION = "8.7.0.84"


class RemoteFile(io.RawIOBase):
    """A file on a server, read with range requests."""

    def __init__(self, url):
        self.url, self.position, self.session = url, 0, requests.Session()
        self.size = int(self._range("0-0").headers["Content-Range"].rpartition("/")[2])

    def _range(self, span):
        headers = {"Range": f"bytes={span}", "Accept-Encoding": "identity"}
        response = self.session.get(self.url, headers=headers, stream=True, timeout=300)
        assert response.status_code == 206, f"{response.status_code} for a range of {self.url}"
        return response

    def readable(self):
        return True

    def seekable(self):
        return True

    def seek(self, offset, whence=os.SEEK_SET):
        self.position = offset + (0, self.position, self.size)[whence]
        return self.position

    def readinto(self, buffer):
        if self.position >= self.size:
            return 0
        end = min(self.position + len(buffer), self.size)
        data = self._range(f"{self.position}-{end - 1}").content
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)


def _extract(folder):
    finder = PackageFinder(
        index_urls=os.environ.get("PIP_INDEX_URL", "").split(),
        target_python=TargetPython(platforms=["manylinux1_x86_64"]),
    )
    link = finder.find_best_match(f"nvidia-cudnn-cu11=={VERSION}").best.link
    with zipfile.ZipFile(io.BufferedReader(RemoteFile(link.url), 1 << 18)) as wheel:
        for name in wheel.namelist():
            if name.endswith(".h"):
                (folder / Path(name).name).write_bytes(wheel.read(name))


def cudnn_headers():
    """A folder with cudnn.h and its siblings, each also under its name with `_v8`."""
    return cached(f"cudnn-{VERSION}-headers", _extract)
