"""Putting a plan on disk in one step, over nothing or over an earlier export."""

import os
import posixpath
import re
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pydantic import ValidationError

from xjetson.data import Model
from xjetson.errors import UsageError
from xjetson.progress import Progress, Task
from xjetson.store.files import remove
from xjetson.toolchain.bazel import Version
from xjetson.toolchain.export.plan import Copy, Item, Link, Plan

RECORD = ".xjetson-export.json"

# PATH, the loader, CMake's lists and the command lines that nvcc hands to a shell have no escape.
_UNUSABLE = re.compile(r"""[:;$`"'\\\x00-\x1f\x7f\ud800-\udfff]""")


class Record(Model):
    """What an export says of itself. Any other file in its folder is the user's."""

    lock: str
    formats: tuple[str, ...]
    bazel: Version
    paths: frozenset[str]


def _beside(folder: Path, state: str) -> Path:
    return folder.with_name(f".{folder.name}.xjetson-{state}")


def _read_record(folder: Path) -> Record | None:
    try:
        return Record.model_validate_json((folder / RECORD).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def earlier_export(folder: Path) -> Record | None:
    """Refuse a folder that cannot take an export. None if it is missing or empty."""
    if found := _UNUSABLE.search(str(folder)):
        raise UsageError(
            f"Compilers cannot run from {str(folder)!r}, because its path holds {found[0]!r}.",
            "Give -o another folder.",
        )
    if os.path.ismount(folder) or Path.cwd().is_relative_to(folder):
        what = "is a mount point" if os.path.ismount(folder) else "holds the current folder"
        raise UsageError(
            f"An export replaces its folder as a whole, and {folder} {what}.",
            f"Give -o a folder of its own, such as {folder / 'toolchain'}.",
        )
    if not folder.exists():
        if not (parent := next(p for p in folder.parents if p.exists())).is_dir():
            raise UsageError(f"{parent} is not a folder.", "Give -o another path.")
        return _read_record(_beside(folder, "old"))
    record = _read_record(folder) if folder.is_dir() else None
    if record is None and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(
            f"{folder} exists, and is not a toolchain that xjetson exported.",
            "Give -o a new or empty folder.",
        )
    return record


def _users_files(folder: Path, record: Record, under: str = "") -> Iterator[str]:
    for entry in os.scandir(folder / under):
        path = under + entry.name
        if entry.is_dir(follow_symlinks=False):
            yield from _users_files(folder, record, f"{path}/")
        elif path != RECORD and path not in record.paths:
            yield path


def _is_unchanged(copy: Path, source: str) -> bool:
    try:
        old, new = copy.lstat(), os.stat(source)
    except OSError:
        return False
    return (old.st_size, old.st_mtime, old.st_mode) == (new.st_size, new.st_mtime, new.st_mode)


def _carry(old: Path, new: Path) -> None:
    """Into the new export, leaving the old one whole until it is replaced."""
    try:
        os.link(old, new, follow_symlinks=False)
    except OSError:
        shutil.copy2(old, new, follow_symlinks=False)


def _put(new: Path, path: str, item: Item, old: Path | None, task: Task) -> None:
    if isinstance(item, Link):
        os.symlink(posixpath.relpath(f"/{item.target}", f"/{path}/.."), new / path)
    elif isinstance(item, Copy):
        if old and _is_unchanged(old / path, item.source):
            _carry(old / path, new / path)
        else:
            shutil.copy2(item.source, new / path)
        task.advance(item.size)
    else:
        (new / path).write_text(item.content, encoding="utf-8")
        if item.executable:
            (new / path).chmod(0o755)


def _fill(new: Path, plan: Plan, old: Path | None, progress: Progress) -> None:
    for parent in sorted({posixpath.dirname(path) for path in plan}):
        (new / parent).mkdir(parents=True, exist_ok=True)
    if (new / "SYSROOT").exists():
        raise UsageError(
            f"{new.parent} is on a file system that ignores letter case.",
            "Linux headers need both cases: give -o a folder on a Linux file system.",
        )
    size = sum(item.size for item in plan.values() if isinstance(item, Copy))
    with progress.task("Copying", size, "B") as task:
        large = {p for p, item in plan.items() if isinstance(item, Copy) and item.size > 1 << 20}
        pool = ThreadPoolExecutor(2)
        try:
            copies = [pool.submit(_put, new, path, plan[path], old, task) for path in large]
            for path in plan.keys() - large:
                _put(new, path, plan[path], old, task)
            for copy in copies:
                copy.result()
        finally:
            pool.shutdown(cancel_futures=True)
    for link in (new / path for path, item in plan.items() if isinstance(item, Link)):
        if not link.exists():  # To a package that was not fetched.
            link.unlink()


def write_export(folder: Path, plan: Plan, record: Record, progress: Progress) -> None:
    """Make `folder` hold `plan`. Files that the user added to an earlier export stay."""
    new, old = _beside(folder, "new"), _beside(folder, "old")
    if old.exists() and not folder.exists():  # The last run was killed between its two renames.
        old.rename(folder)
    remove(old)
    remove(new)
    earlier = earlier_export(folder)
    try:
        _fill(new, plan, folder if earlier and earlier.lock == record.lock else None, progress)
        for path in _users_files(folder, earlier) if earlier else ():
            if os.path.lexists(new / path):
                raise UsageError(
                    f"{folder / path} is not xjetson's, and the export has a file of that name.",
                    "Move it away, or give -o another folder.",
                )
            (new / path).parent.mkdir(parents=True, exist_ok=True)
            _carry(folder / path, new / path)
        (new / RECORD).write_text(record.model_dump_json(), encoding="utf-8")
        if earlier:
            folder.rename(old)
        new.rename(folder)
        remove(old)
    finally:
        remove(new)
