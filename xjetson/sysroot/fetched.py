"""The sysroots that are in a store: listing, verifying and removing them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from xjetson.errors import UsageError, XjetsonError
from xjetson.store import Store
from xjetson.store.usage import delete_unused
from xjetson.sysroot.fetch import is_unpacked
from xjetson.sysroot.lock import Lock, read_lock
from xjetson.sysroot.manifest import NAME
from xjetson.sysroot.trees import ROOT_REVISION, TREE, package_entry, tree_changes, tree_entries
from xjetson.sysroot.unpack import package_key

TREE_KINDS = ("sysroots", "roots", "copies")


@dataclass(frozen=True)
class Fetched:
    lock: Lock
    records: tuple[Path, ...]
    tree: Path

    @property
    def is_complete(self) -> bool:
        return self.tree.is_dir()


def fetched(store: Store) -> list[Fetched]:
    """By release; of one release, those with fewer extras and then the newer come first."""
    locks: dict[str, Lock] = {}
    records: dict[str, list[Path]] = {}
    for path in sorted((store.path / "locks").glob("*.json"), key=lambda p: -p.stat().st_mtime):
        with suppress(UsageError):  # The next fetch replaces a damaged record.
            lock = read_lock(path)
            locks.setdefault(lock.id, lock)
            records.setdefault(lock.id, []).append(path)
    found = [
        Fetched(lock, tuple(records[key]), store.path / "sysroots" / key / TREE)
        for key, lock in locks.items()
    ]
    return sorted(found, key=lambda item: (item.lock.release, len(item.lock.extras)))


def verify(store: Store, lock: Lock) -> list[str]:
    """What has changed, by content. Damaged parts are marked, so that their next use mends them."""
    changed: dict[str, None] = {}
    entries = [entry for entry in tree_entries(store, lock) if entry.exists()]
    for entry in entries:
        changed.update(dict.fromkeys(tree_changes(entry, thorough=True)))
    for package in lock.packages:
        entry = package_entry(store, lock, package)
        if entry.exists() and not is_unpacked(store, lock, package, thorough=True):
            changed[f"(the package {package.name})"] = None
            store.discard(entry)
    for entry in entries if changed else ():
        (entry / NAME).unlink(missing_ok=True)
    return list(changed)


def _names(locks: Sequence[Lock], downloads: bool = True) -> set[tuple[str, str]]:
    """What these locks need in the store."""
    names = set()
    for lock in locks:
        root = f"{lock.id}-{ROOT_REVISION}"
        names |= {("sysroots", lock.id), ("roots", root), ("copies", root)}
        for package in lock.packages:
            names.add(("packages", package_key(package, lock.static)))
            if downloads or not package.archive:
                names.add(("downloads", package.sha256))
    return names


def remove(store: Store, item: Fetched) -> None:
    """Delete a sysroot, with the packages and downloads that no other needs."""
    tree = "sysroots", item.lock.id
    if delete_unused(store, lambda *name: name == tree):
        raise XjetsonError(
            f"The sysroot {item.lock.id} is in use.", "Remove it once that command has ended."
        )
    for record in item.records:
        record.unlink(missing_ok=True)
    unwanted = _names([item.lock]) - _names([other.lock for other in fetched(store)])
    delete_unused(store, lambda *name: name in unwanted)


def prune(store: Store, everything: bool) -> list[Path]:
    """Delete what no fetched sysroot needs. Returns what was spared because it is in use.

    Build folders, caches and the downloads of unpacked packages go only with `everything`.
    """
    items = fetched(store)
    kept = _names([item.lock for item in items if item.is_complete], downloads=not everything)
    kept |= _names([item.lock for item in items if not item.is_complete])
    kinds = (*TREE_KINDS, "packages", "downloads", "tmp")
    return delete_unused(
        store, lambda kind, key: (kind, key) not in kept and (everything or kind in kinds)
    )
