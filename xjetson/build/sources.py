"""Bringing a folder or an archive into a work folder, so that the original is never touched."""

import filecmp
import hashlib
import lzma
import os
import re
import shutil
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path

from xjetson.errors import UsageError
from xjetson.store import file_sha256, remove
from xjetson.zstd import tarfile

MAX_UNPACKED_BYTES = 32 << 30
MAX_MEMBERS = 2_000_000

_GENERATED_FOLDER_MARKS = ("pyvenv.cfg", "conda-meta", "CMakeCache.txt", "meson-private")
_LEFTOVER = re.compile(
    r"(.*/)?(__pycache__|\.tox|\.nox|\.eggs|[^/]*-x86_64-linux-gnu\.so)"
    r"|build/(lib|lib\.[^/]*|temp\.[^/]*|bdist\.[^/]*)|dist/[^/]*\.(whl|tar\.gz)"
)
"""What a build on the host leaves behind, and what would end up in the board's wheel."""
_GIT_RECORD = re.compile(r"\.git/(?!HEAD|refs/|packed-refs)")
_PROJECT_MARKS = ("CMakeLists.txt", "setup.py", "pyproject.toml")


def update_copy(source: Path, folder: Path, skip: Collection[Path] = ()) -> None:
    """Make `folder` a copy of the tree or archive `source`, less the paths in `skip`.

    An archive's single top folder is stripped. Files that are right already keep their times.
    """
    folder.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        _mirror(source, folder, {path.resolve() for path in (folder, *skip)})
        return
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".unpack-") as scratch:
        unpacked = Path(scratch, "tree")
        _unpack(source, unpacked)
        top = list(unpacked.iterdir())
        tree = top[0] if len(top) == 1 and top[0].is_dir() and not top[0].is_symlink() else unpacked
        if any(folder.iterdir()):
            _mirror(tree, folder, None)
        else:
            tree.replace(folder)


def tree_digest(folder: Path) -> str:
    """A hash of the names and contents in a copy. Of git's records, only the references count."""
    digest = hashlib.sha256()
    for name, path, link in _walk(folder.resolve(), None):
        if (link or path.is_file()) and not _GIT_RECORD.match(name):
            content = link or (file_sha256(path), os.access(path, os.X_OK))
            digest.update(os.fsencode(f"{name}\0{content}\0"))
    return digest.hexdigest()


def _is_leftover(name: str, path: Path) -> bool:
    if _LEFTOVER.fullmatch(name) or (name.startswith("bazel-") and path.is_symlink()):
        return True
    return (
        path.is_dir()
        and any((path / mark).exists() for mark in _GENERATED_FOLDER_MARKS)
        and not any((path / mark).exists() for mark in _PROJECT_MARKS)
    )


def _loops(real: Path, parents: tuple[Path, ...]) -> bool:
    return any(parent.is_relative_to(real) for parent in parents)


def _walk(top: Path, skip: set[Path] | None) -> Iterator[tuple[str, Path, str | None]]:
    """Each entry's name, path and, for a link that stays one, its text. Parents come first.

    With `skip`, the tree is a user's: leftovers are left out, and links out of it are followed.
    """
    pending: list[tuple[str, tuple[Path, ...]]] = [("", (top,))]
    while pending:
        prefix, parents = pending.pop()
        for path in sorted(parents[-1].iterdir()):
            name, link = prefix + path.name, None
            if skip is not None and (path in skip or _is_leftover(name, path)):
                continue
            if path.is_symlink():
                link, real = os.readlink(path), Path(os.path.realpath(path))
                if skip is not None and real.is_relative_to(top):
                    link = os.path.relpath(real, (top / name).parent)
                elif skip is not None and real.exists() and not _loops(real, parents):
                    link, path = None, real
            if link is None and path.is_dir():
                pending.append((f"{name}/", (*parents, path)))
            elif link is None and not path.is_file():
                continue
            yield name, path, link


def _mirror(source: Path, folder: Path, skip: set[Path] | None) -> None:
    filecmp.clear_cache()  # It takes a file of the same size and time for unchanged.
    wanted = set()
    for name, path, link in _walk(source.resolve(), skip):
        wanted.add(name)
        copy = folder / name
        if link is not None:
            remove(copy)
            copy.symlink_to(link)
        elif path.is_dir():
            if copy.is_symlink() or not copy.is_dir():
                remove(copy)
                copy.mkdir()
        else:
            _update_file(path, copy)
    for parent, folders, files in os.walk(folder):
        for entry in (*folders, *files):
            if str((path := Path(parent, entry)).relative_to(folder)) not in wanted:
                remove(path)


def _update_file(path: Path, copy: Path) -> None:
    status = path.stat()
    existed = os.path.lexists(copy)
    if not existed or copy.is_symlink() or not filecmp.cmp(path, copy, shallow=False):
        remove(copy)
        shutil.copyfile(path, copy)
        if not existed:  # A changed file has to look newer than what was made from it.
            os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
    copy.chmod(0o755 if status.st_mode & stat.S_IXUSR else 0o644)


def _unpack(archive: Path, folder: Path) -> None:
    members = size = 0

    def count(member_size: int) -> None:
        nonlocal members, size
        members, size = members + 1, size + member_size
        if members > MAX_MEMBERS or size > MAX_UNPACKED_BYTES:
            raise UsageError(
                f"{archive} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB or "
                f"{MAX_MEMBERS:,} files.",
                "Unpack it yourself and name the folder.",
            )

    def admit(member: tarfile.TarInfo, path: str) -> tarfile.TarInfo | None:
        count(member.size)
        try:
            return tarfile.data_filter(member, path)
        except (tarfile.AbsoluteLinkError, tarfile.LinkOutsideDestinationError):
            return None  # It could only mean something on its author's machine.

    if not archive.is_file():
        raise UsageError(f"There is no folder or archive {archive}.", "Check the path.")
    folder.mkdir()
    try:
        if tarfile.is_tarfile(archive):
            with tarfile.open(archive) as tar:
                tar.extractall(folder, members=tar, filter=admit)
            return
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                count(entry.file_size)
            for entry in zipped.infolist():
                path = zipped.extract(entry, folder)
                if entry.external_attr >> 16 & stat.S_IXUSR:
                    os.chmod(path, 0o755)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError) as error:
        raise UsageError(
            f"{archive} is not a sound tar or zip archive: {error}.",
            "Download it again, or name a folder.",
        ) from error
