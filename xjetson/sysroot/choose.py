"""Resolving a package set and the user's extras to the entries of a lock."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from xjetson.apt.index import Package
from xjetson.apt.repository import Repositories
from xjetson.apt.resolve import MissingPackageError, Selection, Source
from xjetson.catalog.packages import Group, PackageSet, Side
from xjetson.errors import UsageError, did_you_mean
from xjetson.store import NotFoundError
from xjetson.sysroot.lock import Locked
from xjetson.sysroot.spec import ARCHITECTURES
from xjetson.sysroot.supplied import Supplied, read_package


@dataclass
class Chooser:
    spec: PackageSet
    repositories: Repositories
    supplied: Supplied | None

    def _find(self, names: Sequence[str], architecture: str, name: str) -> list[Package]:
        return [
            package
            for repository in names
            for index in self.repositories.indexes(self.spec.repositories[repository], architecture)
            for package in index.find(name)
            if package.architecture in (architecture, "all")
        ]

    def _sources(self, names: Sequence[str], side: Side) -> list[Source]:
        """The user's folder, then one source for each archive. An index is read on first need."""
        by_archive: dict[str, list[str]] = {}
        for name in names:
            by_archive.setdefault(self.spec.repositories[name].archive, []).append(name)
        architecture = ARCHITECTURES[side]
        sources: list[Source] = [partial(self._find, n, architecture) for n in by_archive.values()]
        if self.supplied and side != "tools":
            sources.insert(0, partial(self.supplied.find, architecture=architecture))
        return sources

    def side(self, side: Side, extras: Sequence[str | Path] = ()) -> list[Locked]:
        groups = [group for group in self.spec.groups.values() if group.side == side]
        selection, group_of = Selection(self.spec.never), {}
        roots = [(group, self._add_group(group, selection)) for group in groups]
        for group, packages in roots:
            for package in packages if group.depends else ():
                known = set(selection.packages)
                selection.add_dependencies(package, self._sources(group.repositories, side))
                group_of.update(dict.fromkeys(selection.packages.keys() - known, group))
        for group, packages in roots:
            group_of.update({package.name: group for package in packages})
        used = {name for group in groups for name in group.repositories}
        everywhere = [name for name in self.spec.repositories if name in used]
        wanted = [self._add_extra(extra, everywhere, selection) for extra in extras]
        for package in wanted:
            if package.name not in group_of:
                selection.add_dependencies(package, self._sources(everywhere, side))
        self.repositories.forget_indexes()
        # An extra comes last, so that its files win.
        order = sorted(selection.packages, key=lambda name: (name not in group_of, name))
        return [_locked(selection.packages[name], side, group_of.get(name)) for name in order]

    def _add_group(self, group: Group, selection: Selection) -> list[Package]:
        sources, packages = self._sources(group.repositories, group.side), []
        for text in group.names:
            name, _, glob = text.partition("=")
            try:
                packages.append(selection.add(name, glob or group.version, sources))
            except NotFoundError:
                if not group.optional:
                    raise
            except MissingPackageError as error:
                if not group.optional:
                    places = ", ".join(group.repositories) or "the --from folder"
                    raise MissingPackageError(
                        f"{error.cause[:-1]} for {ARCHITECTURES[group.side]} in {places}.",
                        error.remedy,
                    ) from None
        return packages

    def _add_extra(self, extra: str | Path, names: Sequence[str], selection: Selection) -> Package:
        if isinstance(extra, Path):
            package = read_package(self.repositories.store.adopt(extra), extra.name)
            if package.architecture not in ("arm64", "all"):
                raise UsageError(
                    f"{extra} is for {package.architecture}.", "A Jetson needs the arm64 package."
                )
            return selection.take(package)
        name, _, glob = extra.partition("=")
        try:
            return selection.add(name, glob or "*", self._sources(names, "sysroot"))
        except MissingPackageError as error:
            known = (
                known
                for repository in names
                for index in self.repositories.indexes(self.spec.repositories[repository], "arm64")
                for known in index.names()
                if known[:4] == name[:4]
            )
            hint = "" if glob else did_you_mean(name, known)
            raise UsageError(f"{error.cause[:-1]} in this release.", hint + error.remedy) from None


def _locked(package: Package, side: Side, group: Group | None) -> Locked:
    if ".." in package.path.split("/") or package.path.startswith("/"):
        raise MissingPackageError(
            f"The index places {package.name} outside its repository.", "Use another mirror."
        )
    return Locked(
        name=package.name,
        version=package.version,
        side=side,
        archive=package.origin.archive if package.origin else None,
        folder=package.origin.folder if package.origin else "",
        path=package.path,
        sha256=package.sha256,
        size=package.size,
        extra=group is None,
        only=group.only if group else (),
        also=group.also if group else {},
    )
