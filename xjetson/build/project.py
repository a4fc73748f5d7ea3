"""What a copy of a project's source says of itself, before any of it has run."""

import os
import re
import zipfile
from dataclasses import dataclass
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version
from pydantic import BaseModel, Field

from xjetson.build.packages.distribution import Distribution, Metadata
from xjetson.build.packages.known import known
from xjetson.build.packages.needs import Need, is_project, parse_requirement
from xjetson.data import read_toml, validate
from xjetson.errors import UsageError

_NOT_THE_PRODUCT = re.compile(
    r"(?i)(^|[^a-z])(\.git|(unit)?test(s|ing)?|examples?|docs?|bench(marks?)?|samples?|demos?"
    r"|tutorials?|cmake)($|[^a-z])"
)


class _BuildSystem(BaseModel):
    requires: list[str] = ["setuptools>=40.8", "wheel"]
    backend: str = Field(default="setuptools.build_meta:__legacy__", alias="build-backend")
    path: list[str] = Field(default=[], alias="backend-path")


class _Declared(BaseModel):
    name: str = ""
    dependencies: list[str] = []
    requires_python: str | None = Field(default=None, alias="requires-python")


class _Pyproject(BaseModel):
    build_system: _BuildSystem = Field(default=_BuildSystem(), alias="build-system")
    project: _Declared = _Declared()


@dataclass(frozen=True)
class Project:
    dist: Distribution
    tree: Path
    folder: Path
    """The part of `tree` that is the Python project."""
    pyproject: _Pyproject
    recorded: Metadata | None
    """An sdist's PKG-INFO."""

    @classmethod
    def read(cls, dist: Distribution, tree: Path) -> "Project":
        folder = (tree / (dist.link.subdirectory or "")).resolve()
        if not (folder.is_relative_to(tree) and is_project(folder)):
            raise UsageError(
                f"{dist} has no pyproject.toml or setup.py.",
                "Name the folder that has one; in a URL, with #subdirectory=FOLDER.",
            )
        file, record = folder / "pyproject.toml", folder / "PKG-INFO"
        try:
            pyproject = validate(_Pyproject, read_toml(file) if file.exists() else {}, file)
        except UsageError as error:
            cause = error.cause.replace(str(file), f"The pyproject.toml of {dist}")
            raise UsageError(cause, error.remedy) from error
        recorded = Metadata.parse(record.read_bytes(), dist) if record.is_file() else None
        return cls(dist, tree, folder, pyproject, recorded)

    @property
    def name(self) -> str:
        """Empty where only running setup.py would tell."""
        recorded = self.recorded.name if self.recorded else ""
        return self.dist.name or canonicalize_name(self.pyproject.project.name) or recorded

    @property
    def build_bounds(self) -> list[Need]:
        version = self.recorded.version if self.recorded else self.dist.version
        return [
            parse_requirement(text)
            for versions, texts in known(self.name).build_bounds.items()
            if version and version in SpecifierSet(versions)
            for text in texts
        ]

    def likely_metadata(self) -> Metadata:
        """The best guess without running the backend."""
        declared, recorded = self.pyproject.project, self.recorded
        egg = next(self.folder.glob("*.egg-info"), None)
        listed = PathDistribution(egg).requires if egg else None
        return Metadata(
            self.name or canonicalize_name(self.dist.link.filename),
            recorded.version if recorded else Version("0"),
            tuple((recorded and recorded.requires) or listed or declared.dependencies),
            recorded.requires_python if recorded else declared.requires_python,
            is_static=False,
        )

    def cuda_sources(self) -> list[str]:
        """The .cu files that are not those of tests, examples and the like."""
        found = []
        for parent, folders, files in os.walk(self.tree):
            folders[:] = sorted(name for name in folders if not _NOT_THE_PRODUCT.search(name))
            sources = (f for f in files if f.endswith(".cu") and not _NOT_THE_PRODUCT.search(f))
            found += [str(Path(parent, name).relative_to(self.tree)) for name in sorted(sources)]
        return found


def uncompiled_source(cuda_sources: list[str], wheel: Path) -> str | None:
    """One of them that the wheel does not ship as it is, to be compiled when it runs."""
    with zipfile.ZipFile(wheel) as archive:
        shipped = {Path(name).name for name in archive.namelist()}
    return next((name for name in cuda_sources if Path(name).name not in shipped), None)
