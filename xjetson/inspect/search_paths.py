"""Whether the loader finds the libraries that a wheel brings along."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from xjetson.catalog import Target
from xjetson.inspect.findings import Finding, listing
from xjetson.inspect.libraries import FROM_FRAMEWORKS, on_board
from xjetson.inspect.report import Binary, Report
from xjetson.inspect.tags import MODULE_SUFFIX

_DATA_FOLDER = re.compile(r"[^/]+\.data/(\w+)/(.*)")
_ORIGIN = re.compile(r"\$ORIGIN|\$\{ORIGIN\}")


def _installed_path(member: str, target: Target) -> str:
    """Where pip puts a member, in an environment at /env."""
    match = _DATA_FOLDER.fullmatch(member)
    scheme, rest = match.groups() if match else ("platlib", member)
    packages = f"/env/lib/python{target.python}/site-packages"
    return posixpath.join({"data": "/env", "scripts": "/env/bin"}.get(scheme, packages), rest)


def check_search_paths(
    binaries: Sequence[Binary], report: Report, target: Target, installed: Collection[str] | None
) -> Iterator[Finding]:
    """A library counts as found if any binary finds it, since that one may be loaded first."""
    if not report.wheel or report.preloads:
        return
    paths = {_installed_path(binary.member, target): binary for binary in report.binaries}
    found = set()
    for path, binary in paths.items():
        inside = report.shipped.intersection(binary.needed)
        for folder in binary.search_path if inside else ():
            if origin := _ORIGIN.match(folder):
                place = posixpath.normpath(posixpath.dirname(path) + folder[origin.end() :])
                found |= {soname for soname in inside if f"{place}/{soname}" in paths}
    lost = {
        (binary.member, soname)
        for binary in binaries
        if MODULE_SUFFIX.search(binary.name) or binary.name.endswith(".abi3.so")
        for soname in report.shipped.intersection(binary.needed) - found
        if soname.startswith("lib")  # Python may import any other as a module first.
        and not FROM_FRAMEWORKS.fullmatch(soname)
        and not on_board(soname, target, installed)
    }
    if lost:
        yield Finding(
            "error",
            "search-path",
            f"It holds {listing(sorted({soname for _, soname in lost}))}, but no RUNPATH leads "
            "there, so the import fails.",
            "Link the module with -Wl,-rpath,'$ORIGIN/FOLDER', or set that with patchelf.",
            tuple(sorted({member for member, _ in lost})),
        )
