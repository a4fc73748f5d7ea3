"""Making sure that a target's packages and sysroot are in the store."""

from dataclasses import dataclass
from pathlib import Path

from xjetson.catalog import Target
from xjetson.progress import SILENT, Progress
from xjetson.store import NotFoundError, Store
from xjetson.sysroot.links import dangling_libraries
from xjetson.sysroot.lock import Lock, Locked
from xjetson.sysroot.manifest import NAME, Nodes, is_intact, read_manifest
from xjetson.sysroot.options import FetchOptions
from xjetson.sysroot.request import Request
from xjetson.sysroot.trees import (
    TREE,
    build_tree,
    package_entry,
    side_layout,
    tree_changes,
    tree_entries,
)

SHOWN_LINKS = 4


@dataclass(frozen=True)
class Sysroot:
    lock: Lock
    tree: Path


def is_unpacked(store: Store, lock: Lock, package: Locked, thorough: bool = False) -> bool:
    nodes = read_manifest(package_entry(store, lock, package))
    return nodes is not None and all(
        is_intact(f"{store.path}/{node.ref}", node, thorough)
        for node in nodes.values()
        if node.kind == "file"
    )


def _bring(request: Request, lock: Lock, download_only: bool, thorough: bool) -> None:
    store, options = request.store, request.options
    needed = [p for p in lock.packages if not is_unpacked(store, lock, p, thorough)]
    if not needed:
        return
    from xjetson.sysroot.packages import bring

    for package in needed:
        entry = package_entry(store, lock, package)
        with store.mutex(f"packages/{entry.name}"):  # Another fetch may just have made it.
            if entry.exists() and not is_unpacked(store, lock, package, thorough):
                store.discard(entry)
    request.supply(needed)
    bring(needed, lock, request.mirrors, options.offline, download_only, store, request.progress)


def _drop_damaged(request: Request, lock: Lock, check: bool) -> bool:
    """Whether a tree was damaged. `verify` marks one by taking its manifest away."""
    entries = [entry for entry in tree_entries(request.store, lock) if entry.exists()]
    if all((e / NAME).is_file() and not (check and tree_changes(e)) for e in entries):
        return False
    request.progress.note("Files in the store have changed; mending them")
    for entry in entries:
        request.store.discard(entry)
    return True


def _complete(request: Request, lock: Lock, download_only: bool, check: bool) -> Sysroot:
    store = request.store
    sysroot, root = tree_entries(store, lock)
    damaged = _drop_damaged(request, lock, check)
    if not (sysroot.is_dir() and root.is_dir()):
        _bring(request, lock, download_only, damaged)
    if download_only:
        return Sysroot(lock, sysroot / TREE)

    def layout() -> Nodes:
        nodes = side_layout(store, lock, "sysroot")
        if names := dangling_libraries(nodes):
            more = f" and {len(names) - SHOWN_LINKS} more" if len(names) > SHOWN_LINKS else ""
            request.progress.note(
                f"Links to libraries that only --with would add: {', '.join(names[:SHOWN_LINKS])}"
                + more
            )
        return nodes

    return Sysroot(lock, build_tree(store, sysroot, layout))


def fetch(
    target: Target,
    options: FetchOptions,
    store: Store,
    progress: Progress = SILENT,
    *,
    download_only: bool = False,
    check: bool = False,
) -> Sysroot:
    """The target's sysroot. With `check`, files that have changed since are found and mended."""
    request = Request(target, options, store, progress)
    request.mirrors  # noqa: B018 - A mistyped mirror is refused even where none is needed.
    if lock := request.users_lock():
        record = store.path / "locks" / f"{lock.id}.json"
        if not record.exists():
            lock.write(record)
        return _complete(request, lock, download_only, check)
    with store.mutex(f"locks/{request.record.name}"):
        lock = None if options.update else request.recorded_lock()
        if not lock:
            lock = request.resolve()
            lock.write(request.record)
    try:
        sysroot = _complete(request, lock, download_only, check)
    except NotFoundError:
        progress.note("The archive has changed; resolving again")
        lock = request.resolve()
        lock.write(request.record)
        sysroot = _complete(request, lock, download_only, check)
    if options.lock:
        lock.write(options.lock)
    return sysroot
