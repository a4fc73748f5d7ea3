"""The report: facts read from a wheel or binary, before any target is known."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from xjetson.inspect.nvidia import VERSIONED_LIKE_PRODUCT, nvidia_library
from xjetson.inspect.wheel import Wheel

Version = tuple[int, ...]
Container = Literal["wheel", "zip", "tarball", "folder", "file"]
Kind = Literal["library", "program", "object", "archive", "gpu", "mach-o", "pe"]
"""ELF files by type; a static archive; a file of GPU code; binaries of macOS and Windows."""

BOARD_MACHINE = "aarch64"
UNNUMBERED = {"GLIBC_ABI_DT_RELR": (2, 36)}
"""Symbol versions without a number, and the release that brought each."""
TEST_DATA = re.compile(r"(^|/)(tests?|test_?data)/")


@lru_cache(maxsize=1024)
def version(text: str) -> Version:
    """The numbers that `text` starts with: (3, 4, 25) for "3.4.25"."""
    match = re.match(r"[0-9]{1,9}(\.[0-9]{1,9})*", text)
    return tuple(map(int, match[0].split("."))) if match else ()


def dotted(numbers: Version) -> str:
    return ".".join(map(str, numbers))


class Code(NamedTuple):
    """What one entry of a fatbin was compiled for."""

    kind: Literal["cubin", "ptx"]
    sm: int
    suffix: str = ""
    """"a" for code that needs this very SM, "f" for code that needs its family."""
    isa: Version = ()
    """The PTX version."""
    cuda: Version = ()
    """The oldest CUDA that can have made it, where that shows."""
    zstd: bool = False

    def __str__(self) -> str:
        return f"{'sm' if self.kind == 'cubin' else 'compute'}_{self.sm}{self.suffix}"


class Fatbin(NamedTuple):
    """The same kernels for several GPUs. The driver picks one entry of each fatbin."""

    codes: frozenset[Code]
    empty: bool = False
    """A stub without kernels, which nvcc leaves for host-only files and for a device link."""


@dataclass(frozen=True)
class Binary:
    member: str
    kind: Kind
    machine: str | None = None
    """Of an ELF file or of the objects in an archive. A cubin has none."""
    abi: str | None = None
    soname: str | None = None
    needed: tuple[str, ...] = ()
    versions: tuple[tuple[str, str], ...] = ()
    """The symbol versions that it needs: ("libc.so.6", "GLIBC_2.17")."""
    fatbins: dict[Fatbin, int] = field(default_factory=dict)
    """How many of each it has."""
    search_path: tuple[str, ...] = ()
    """Its RUNPATH or RPATH."""

    @cached_property
    def name(self) -> str:
        return self.member.rpartition("/")[2]

    @cached_property
    def codes(self) -> set[Code]:
        return {code for fatbin in self.fatbins for code in fatbin.codes}

    @cached_property
    def cuda(self) -> Version:
        """The CUDA that compiled it, or the oldest that can have."""
        return max((code.cuda for code in self.codes), default=())

    @cached_property
    def _newest(self) -> dict[str, dict[str, Version]]:
        found: dict[str, dict[str, Version]] = {}
        for library, name in self.versions:
            family, _, number = name.partition("_")
            libraries = found.setdefault(family, {})
            numbers = UNNUMBERED.get(name) or version(number)
            libraries[library] = max(libraries.get(library, ()), numbers)
        return found

    def newest(self, family: str, shipped: Collection[str] = ()) -> Version:
        """The highest version of GLIBC, GLIBCXX or CXXABI that it needs from outside `shipped`."""
        libraries = self._newest.get(family, {})
        return max([(), *(libraries[name] for name in libraries if name not in shipped)])


@dataclass(frozen=True)
class Opened:
    """A library that the package opens at run time, so that no ELF header names it."""

    soname: str
    member: str
    optional: bool = False
    """Whether the package still uses the GPU without it."""


@dataclass(frozen=True, eq=False)
class Report:
    path: Path
    container: Container
    binaries: tuple[Binary, ...] = ()
    wheel: Wheel | None = None
    opened: tuple[Opened, ...] = ()
    declared: dict[str, str] = field(default_factory=dict)
    """The versions of cuda, cudnn and tensorrt that the package says it was built for."""
    links: tuple[str, ...] = ()
    """The names of the symbolic links in a folder or tarball."""
    preloads: bool = False
    """Whether its Python code loads libraries by itself, as with ctypes."""

    @cached_property
    def code_holders(self) -> tuple[Binary, ...]:
        """The binaries whose contents count: those that are only ever linked do if alone."""
        linked = ("archive", "object")
        loadable = tuple(binary for binary in self.binaries if binary.kind not in linked)
        if self.wheel or any(binary.machine for binary in loadable):
            return loadable
        return self.binaries

    @cached_property
    def codes(self) -> set[Code]:
        return {code for binary in self.code_holders for code in binary.codes}

    @cached_property
    def machines(self) -> tuple[str, ...]:
        return tuple(sorted({binary.machine for binary in self.binaries if binary.machine}))

    @property
    def cubin(self) -> tuple[int, ...]:
        return tuple(sorted({code.sm for code in self.codes if code.kind == "cubin"}))

    @property
    def ptx(self) -> tuple[int, ...]:
        return tuple(sorted({code.sm for code in self.codes if code.kind == "ptx"}))

    @property
    def has_gpu_code(self) -> bool:
        """Whether there are kernels: empty stubs are none."""
        return any(not fatbin.empty for b in self.code_holders for fatbin in b.fatbins)

    @cached_property
    def shipped(self) -> frozenset[str]:
        """Every name under which a library inside can be loaded."""
        libraries = [b for b in self.binaries if b.kind == "library" and "stubs/" not in b.member]
        sonames = (binary.soname for binary in libraries if binary.soname)
        return frozenset((*sonames, *(binary.name for binary in libraries), *self.links))

    @cached_property
    def needed(self) -> tuple[str, ...]:
        """The libraries that must come from outside."""
        return tuple(sorted({n for b in self.binaries for n in b.needed} - self.shipped))

    @property
    def needed_inside(self) -> tuple[str, ...]:
        return tuple(sorted({n for b in self.binaries for n in b.needed} & self.shipped))

    def _newest(self, family: str) -> str | None:
        found = (binary.newest(family, self.shipped) for binary in self.binaries)
        return dotted(max(found, default=())) or None

    @property
    def glibc(self) -> str | None:
        return self._newest("GLIBC")

    @property
    def glibcxx(self) -> str | None:
        return self._newest("GLIBCXX")

    @property
    def cxxabi(self) -> str | None:
        return self._newest("CXXABI")

    @property
    def built_for(self) -> dict[str, tuple[str, ...]]:
        """The versions of cuda, cudnn and tensorrt: several, if there is a build for each."""
        found = {name: {text} for name, text in self.declared.items()}
        compiled = {dotted(binary.cuda) for binary in self.code_holders if binary.cuda}
        found.setdefault("cuda", compiled)
        for library in filter(None, map(nvidia_library, (*self.needed, *self.shipped))):
            product, major = VERSIONED_LIKE_PRODUCT.get(library.stem), version(library.suffix)[:1]
            if product and major and all(version(v)[:1] != major for v in found.get(product, ())):
                exact = product == "cuda" and major < (11,)
                found.setdefault(product, set()).add(library.suffix if exact else dotted(major))
        return {name: tuple(sorted(texts, key=version)) for name, texts in found.items() if texts}

    @cached_property
    def uses_cuda(self) -> bool:
        """False for what is CPU only."""
        libraries = map(nvidia_library, (*self.needed, *self.shipped))
        return self.has_gpu_code or bool(self.opened) or any(libraries)
