"""From a repository's signed InRelease to its package indexes."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from xjetson.apt import deb
from xjetson.apt.index import Index, Origin, fields
from xjetson.apt.mirrors import Mirrors
from xjetson.apt.signature import verified_text
from xjetson.catalog.packages import Archive, Repository
from xjetson.errors import XjetsonError
from xjetson.progress import Progress
from xjetson.store import (
    ChecksumError,
    NotFoundError,
    OfflineError,
    Store,
    digest,
    write_atomically,
)

MAX_RELEASE_BYTES = 16 << 20
MAX_INDEX_BYTES = 256 << 20
ATTEMPTS = 3
"""How often a repository may change while it is being read."""


def _origin(repository: Repository) -> Origin:
    return Origin(repository.archive, repository.path)


def _dists(repository: Repository, name: str) -> str:
    return f"dists/{repository.suite}/{name}" if repository.suite else name


def _title(repository: Repository) -> str:
    place = posixpath.join(repository.archive, repository.path).rstrip("/")
    return f"{place} {repository.suite}".strip()


def _check_identity(release: dict[str, str], repository: Repository) -> None:
    """A good signature on another suite's index is not enough."""
    names = release.get("suite"), release.get("codename")
    if repository.suite and repository.names_suite and repository.suite not in names:
        raise XjetsonError(
            f"The index of {_title(repository)} is that of {names[1] or names[0]}.",
            "Use another mirror.",
        )


@dataclass
class Repositories:
    archives: Mapping[str, Archive]
    mirrors: Mirrors
    trusted_keys: Sequence[bytes]
    offline: bool
    store: Store
    progress: Progress
    _releases: dict[Repository, str] = field(default_factory=dict)
    _indexes: dict[tuple[str, Origin], Index] = field(default_factory=dict)
    _keys: dict[str, list[bytes]] = field(default_factory=dict)

    def indexes(self, repository: Repository, architecture: str) -> list[Index]:
        for attempt in range(1, ATTEMPTS + 1):
            try:
                if repository not in self._releases:
                    self._releases[repository] = self._release(repository, architecture)
                return self._listed(self._releases[repository], repository, architecture)
            except (ChecksumError, NotFoundError):
                self._releases.pop(repository, None)
                if attempt == ATTEMPTS:
                    raise
        raise AssertionError

    def forget_indexes(self) -> None:
        """Free their memory."""
        self._indexes.clear()

    def _release(self, repository: Repository, architecture: str) -> str:
        """The verified text of InRelease, which is kept for working offline."""
        archive = self.archives[repository.archive]
        key = digest([archive.url, archive.fingerprints, repository.path, repository.suite])
        kept = self.store.path / "indexes" / key
        if self.offline:
            if not kept.is_file():
                raise OfflineError(
                    f"The index of {_title(repository)} is not in the store.",
                    "Run the command once without --offline.",
                )
            return kept.read_text(errors="replace")
        self.progress.note(f"Reading the index of {_title(repository)}")
        urls = self.mirrors.urls(_origin(repository), _dists(repository, "InRelease"))
        signed = self.store.download_unpinned(urls, limit=MAX_RELEASE_BYTES)
        text = self._verify(signed, repository, architecture)
        _check_identity(fields(text), repository)
        write_atomically(kept, text.encode())
        return text

    def _verify(self, signed: Path, repository: Repository, architecture: str) -> str:
        title = f"The index of {_title(repository)}"
        refusal = None
        if self.trusted_keys:
            try:
                return verified_text(signed, self.trusted_keys, None, title)
            except XjetsonError as error:
                refusal = error
        archive = self.archives[repository.archive]
        if repository.archive not in self._keys:
            try:
                keys = self._public_keys(signed, repository, architecture)
            except NotFoundError as error:
                raise refusal or error from None
            self._keys[repository.archive] = keys
        return verified_text(signed, self._keys[repository.archive], archive.fingerprints, title)

    def _public_keys(self, signed: Path, repository: Repository, architecture: str) -> list[bytes]:
        """Keys from the archive itself. They earn trust only by their fingerprints."""
        archive = self.archives[repository.archive]
        if archive.key:
            whole = bool(urlsplit(archive.key).scheme)
            place = Origin(repository.archive, "")
            urls = [archive.key] if whole else self.mirrors.urls(place, archive.key)
            return [self.store.download_unpinned(urls, limit=MAX_RELEASE_BYTES).read_bytes()]
        unverified = signed.read_text(errors="replace").partition("\n\n")[2]
        keys = []
        for index in self._listed(unverified, repository, architecture):
            for package in index.find(archive.key_package or ""):
                urls = self.mirrors.urls(_origin(repository), package.path)
                file = self.store.download(urls, package.sha256, min(package.size, MAX_INDEX_BYTES))
                with deb.readable(package.path), deb.open_part(file, "data") as tar:
                    for member in tar:
                        if member.isreg() and re.search(r"keyring\.(gpg|pgp)$", member.name):
                            keys.append(deb.content(tar, member))
        return keys

    def _listed(self, text: str, repository: Repository, architecture: str) -> list[Index]:
        release = fields(text)
        entries = re.findall(r"([0-9a-f]{64}) +(\d+) +(\S+)", release.get("sha256", ""))
        files = {name: (sha256, int(size)) for sha256, size, name in entries}
        by_hash = release.get("acquire-by-hash") == "yes"
        folders = [f"{component}/binary-{architecture}/" for component in repository.components]
        return [
            self._index(repository, folder, files, by_hash)
            for folder in (folders if repository.suite else [""])
        ]

    def _index(
        self, repository: Repository, folder: str, files: dict[str, tuple[str, int]], by_hash: bool
    ) -> Index:
        origin = _origin(repository)
        missing: XjetsonError = XjetsonError(
            f"The index of {_title(repository)} lists no {folder}Packages.", "Use another mirror."
        )
        # A signed file also lists forms that the server does not have.
        for suffix in (*deb.DECOMPRESSORS, ""):
            if (name := f"{folder}Packages{suffix}") not in files:
                continue
            sha256, size = files[name]
            if (sha256, origin) not in self._indexes:
                names = [f"{folder}by-hash/SHA256/{sha256}", name] if by_hash else [name]
                urls = [u for n in names for u in self.mirrors.urls(origin, _dists(repository, n))]
                try:
                    path = self.store.download(
                        urls, sha256, min(size, MAX_INDEX_BYTES), offline=self.offline
                    )
                except (NotFoundError, OfflineError) as error:
                    missing = error
                    continue
                self._indexes[sha256, origin] = Index(_decompressed(path, suffix, name), origin)
            return self._indexes[sha256, origin]
        raise missing


def _decompressed(path: Path, suffix: str, name: str) -> bytes:
    with deb.readable(name), path.open("rb") as file:
        stream = deb.DECOMPRESSORS[suffix](file) if suffix else file
        text: bytes = stream.read(MAX_INDEX_BYTES + 1)
    if len(text) > MAX_INDEX_BYTES:
        raise XjetsonError(
            f"{name} is larger than the limit of {MAX_INDEX_BYTES >> 20} MiB.",
            "Use another mirror.",
        )
    return text
