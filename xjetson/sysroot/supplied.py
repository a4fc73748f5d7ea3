"""Packages that the user supplies: .deb files, and NVIDIA's installers in a `--from` folder."""

import posixpath
import shutil
import tarfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path

from xjetson.apt import deb
from xjetson.apt.index import Package, fields, package
from xjetson.catalog.packages import Installer
from xjetson.errors import UsageError
from xjetson.progress import Progress
from xjetson.store import Store, file_sha256
from xjetson.sysroot.lock import Locked


def read_package(path: Path, name: str) -> Package:
    """The .deb at `path`, which the user knows as `name`."""
    with deb.readable(name):
        entry = fields(deb.control_file(path, "control"))
    place = {"filename": name, "sha256": file_sha256(path), "size": str(path.stat().st_size)}
    return package({**entry, **place}, None)


def missing_installers(
    title: str, installers: Sequence[Installer], folder: Path | None
) -> UsageError:
    listing = "".join(f"\n  {item.file}\n    from {item.where}" for item in installers)
    if folder:
        return UsageError(f"{folder} lacks files of {title}.", f"Add these to it:{listing}")
    return UsageError(
        f"{title} comes only in NVIDIA's installers, which xjetson does not download.",
        f"Put these files in a folder and pass it with --from DIR:{listing}",
    )


def _matches(path: Path, glob: str) -> bool:
    """A browser may have added " (1)" to the name."""
    stem, _, suffix = glob.lower().rpartition(".")
    return any(fnmatch(path.name.lower(), g) for g in (glob.lower(), f"{stem}*([0-9]).{suffix}"))


class Supplied:
    """The content of a `--from` folder. What is chosen from it is copied into the store."""

    def __init__(self, folder: Path, store: Store, scratch: Path, progress: Progress) -> None:
        if not folder.is_dir():
            raise UsageError(f"{folder} is not a folder.", "Pass --from the installers' folder.")
        self.folder, self._store, self._scratch, self._progress = folder, store, scratch, progress
        self._files = sorted(path for path in folder.rglob("[!.]*") if path.is_file())
        self._by_name: dict[str, list[Package]] = defaultdict(list)
        self._by_hash: dict[str, Path] = {}

    def check(self, title: str, installers: Sequence[Installer]) -> None:
        if absent := [item for item in installers if not self._file(item)]:
            raise missing_installers(title, absent, self.folder)
        for item in installers:
            if item.sha256 and (path := self._file(item)) and file_sha256(path) != item.sha256:
                raise UsageError(
                    f"{path} has the wrong checksum: its SHA-256 is not {item.sha256}.",
                    f"Download it again from {item.where}",
                )

    def _file(self, installer: Installer) -> Path | None:
        return next((path for path in self._files if _matches(path, installer.file)), None)

    def scan(self) -> None:
        self._progress.note(f"Reading the packages in {self.folder}")
        for path in self._files:
            if path.suffix.lower() == ".deb":
                outer = self._add(path, path.name)
                if "-repo-" in outer.name:
                    with deb.readable(str(path)), deb.open_part(path, "data") as tar:
                        for inner, name in self._members(tar, "*var/*.deb"):
                            self._add(inner, name)

    def _add(self, path: Path, name: str) -> Package:
        found = read_package(path, name)
        self._by_hash[found.sha256] = path
        for key in (found.name, *found.provides):
            self._by_name[key].append(found)
        return found

    def _members(self, tar: tarfile.TarFile, glob: str) -> Iterator[tuple[Path, str]]:
        for member in tar:
            if member.isreg() and fnmatch(member.name, glob):
                path = self._scratch / str(len(self._by_hash))
                source = tar.extractfile(member)
                assert source
                with path.open("wb") as file:
                    shutil.copyfileobj(source, file)
                yield path, posixpath.basename(member.name)

    def find(self, name: str, architecture: str) -> list[Package]:
        return [p for p in self._by_name.get(name, ()) if p.architecture in (architecture, "all")]

    def tarball(self, name: str, installer: Installer) -> Locked:
        """The tarball inside an installer, as a package."""
        path = self._file(installer)
        assert path
        self._progress.note(f"Reading {path.name}")
        with deb.readable(str(path)), tarfile.open(path) as tar:
            for inner, inner_name in self._members(tar, f"*{installer.member}"):
                sha256 = file_sha256(inner)
                self._by_hash[sha256] = inner
                return Locked(
                    name=name,
                    version=path.name,
                    side="sysroot",
                    path=inner_name,
                    sha256=sha256,
                    size=inner.stat().st_size,
                    form="tar",
                    only=installer.only,
                )
        raise UsageError(f"{path} holds no {installer.member}.", f"Get {installer.where}.")

    def keep(self, packages: Sequence[Locked]) -> None:
        for locked in packages:
            if locked.sha256 in self._by_hash:
                self._store.adopt(self._by_hash[locked.sha256])
