"""From a path to a report: tell what the file is, then read each member once."""

import os
import stat
import threading
from collections import deque
from collections.abc import Iterable
from pathlib import Path

from xjetson.errors import UsageError
from xjetson.inspect import containers, tensorflow
from xjetson.inspect.binaries import HEAD_BYTES, misfile, read_binary
from xjetson.inspect.report import Binary, Container, Report
from xjetson.inspect.stream import CHUNK, TAIL, Damaged, Member, Stream, read_ahead
from xjetson.inspect.wheel import METADATA, read_wheel

MAX_THREADS = 3
"""Each holds about 10 MB. Inflating releases the interpreter's lock; searching does not."""
MAX_TEXT_BYTES = 1 << 20
MAX_TEXTS = 16
MAX_REPORT_CHARACTERS = 16 << 20
"""A binary takes some hundreds."""

LOADING_WORDS = (b"CDLL", b"LoadLibrary", b"load_library", b"dlopen(", b"LD_LIBRARY_PATH")

FETCH_AGAIN = "Download, copy or build it again."
REMEDIES = {
    "a Git LFS pointer": "Run `git lfs pull` in its repository, or use the page's download button.",
    "an HTML page": "The address led to a web page, such as a login or a preview. Open it in a "
    "browser and download the file itself.",
}


class _Contents:
    """What the members of one container hold. Threads add to it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.binaries: list[Binary] = []
        self.texts: dict[str, bytes] = {}
        self.characters = 0
        self.inner_wheel = ""
        self.preloads = False

    def add(self, member: Member) -> None:
        name, stream = member.name, Stream(member)
        try:
            if name.endswith(tensorflow.FILES) or METADATA.fullmatch(name):
                if len(self.texts) < MAX_TEXTS:
                    self.texts[name] = stream.read(0, MAX_TEXT_BYTES)
            elif name.endswith(".whl") and not name.endswith("-none-any.whl"):
                self.inner_wheel = self.inner_wheel or name
            elif binary := read_binary(name, stream):
                self.binaries.append(binary)
                self.characters += len(repr(binary))
            elif name.endswith(".py") and not self.preloads:
                source = stream.read(0, MAX_TEXT_BYTES)
                if any(word in source for word in LOADING_WORDS):
                    self.preloads = True
            stream.finish()
        except Damaged as error:
            where = "" if name == self.path.name else f"{name} in "
            raise UsageError(f"{where}{self.path} is corrupt: {error}.", FETCH_AGAIN) from error
        if self.characters > MAX_REPORT_CHARACTERS:
            raise UsageError(f"{self.path} has too many binaries.", "Inspect it in parts.")

    def add_each(self, members: Iterable[Member]) -> None:
        for member in members:
            self.add(member)

    def add_in_parallel(self, members: list[Member]) -> None:
        """Threads start with the largest members, and the caller's with the smallest."""
        queue = deque(sorted(members, key=lambda member: member.size))
        spare_cores = (os.cpu_count() or 1) - 1
        half = sum(member.size for member in members) / 2
        if spare_cores and queue and queue[-1].size > max(half, TAIL):
            queue.append(read_ahead(queue.pop()))
        errors: list[BaseException] = []

        def work(largest_first: bool) -> None:
            try:
                while not errors:
                    try:
                        member = queue.pop() if largest_first else queue.popleft()
                    except IndexError:
                        return
                    self.add(member)
            except BaseException as error:
                errors.append(error)

        large = sum(member.size > CHUNK for member in members)
        count = min(large, MAX_THREADS - 1, spare_cores)
        threads = [threading.Thread(target=work, args=[True], daemon=True) for _ in range(count)]
        for thread in threads:
            thread.start()
        work(largest_first=False)
        for thread in threads:
            if not errors:
                thread.join()
        if errors:
            raise errors[0]


def _read_file(path: Path, contents: _Contents, links: list[str]) -> Container:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
        file.seek(0)
        if kind := misfile(head):
            raise UsageError(
                f"{path} is {kind}, not a wheel or a binary.", REMEDIES.get(kind, FETCH_AGAIN)
            )
        if head.startswith(b"PK"):
            contents.add_in_parallel(containers.zip_members(path, file))
            has_metadata = any(map(METADATA.fullmatch, contents.texts))
            return "wheel" if has_metadata or path.suffix == ".whl" else "zip"
        if path.suffix == ".whl":
            kind = "a tarball" if containers.is_tarball(head) else "no zip file"
            raise UsageError(f"{path} is {kind}, so it is no wheel.", FETCH_AGAIN)
        if containers.is_tarball(head):
            contents.add_each(containers.tar_members(path, file, head, links))
            return "tarball"
    contents.add(containers.file_member(path.name, path))
    return "file"


def _read(path: Path) -> Report:
    contents = _Contents(path)
    links: list[str] = []
    mode = path.stat().st_mode
    if stat.S_ISDIR(mode):
        contents.add_each(containers.folder_members(path, links))
        container: Container = "folder"
    elif stat.S_ISREG(mode):
        container = _read_file(path, contents, links)
    else:
        raise UsageError(f"{path} is a pipe or a device.", "Save it as a file and inspect that.")
    wheel = read_wheel(path, contents.texts) if container == "wheel" else None
    if contents.inner_wheel and not wheel:
        raise UsageError(
            f"{path} holds wheels, such as {contents.inner_wheel}.", "Inspect those themselves."
        )
    if not wheel and not any(b.kind != "archive" or b.machine for b in contents.binaries):
        raise UsageError(
            f"{path} is no wheel, and {'is' if container == 'file' else 'holds'} no binary.",
            "Give a wheel, an ELF file, a static archive, GPU code, or a folder or tarball of "
            "them. `xjetson build` makes a wheel from source.",
        )
    opened, declared = tensorflow.read_tensorflow(contents.texts)
    binaries = tuple(sorted(contents.binaries, key=lambda binary: binary.member))
    return Report(
        path, container, binaries, wheel, opened, declared, tuple(links), contents.preloads
    )


def read_report(path: Path | str) -> Report:
    """Read a wheel, a binary, or a folder or archive of binaries.

    Raises UsageError unless every byte of it could be read.
    """
    try:
        return _read(Path(path))
    except Damaged as error:
        raise UsageError(f"{path} is corrupt: {error}.", FETCH_AGAIN) from error
    except OSError as error:
        raise UsageError(
            f"Cannot read {error.filename or path}: {error.strerror}.", "Check the path."
        ) from error
