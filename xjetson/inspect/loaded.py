"""Which binaries a board would load, and whether its CPU runs them.

Every library and program counts, unless the wheel shows that it is not for this board.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from xjetson.catalog import Target
from xjetson.inspect.findings import Finding, Severity, listing, rebuild
from xjetson.inspect.report import BOARD_MACHINE, TEST_DATA, Binary, Report, version
from xjetson.inspect.tags import MODULE_SUFFIX, python_finds

_CUDA_IN_NAME = re.compile(r"(?<![a-z])cu(?:da)?[-_]?(\d\d)[._]?(\d)?")
_VARIANT_IN_NAME = re.compile(
    r"(?<![a-z0-9])(aarch64|arm64|armv[678]\w?|armhf|arm|x86[-_]64|amd64|x64|x86|i[36]86|ppc64le"
    r"|s390x|riscv64|linux|musl|android|darwin|mac(os)?|osx|win(32|64|dows)?"
    r"|cu(da)?[-_]?\d{2,3}([._]\d)?|sm_?\d{2,3}[af]?)(?![a-z0-9])",
    re.IGNORECASE,
)
_EXTENSION = re.compile(r"\.(so(\.\d+)*|dylib|dll|pyd|exe)$")

TITLES = {
    "arm": "32-bit ARM",
    "x86_64": "x86-64",
    "mach-o": "macOS",
    "pe": "Windows",
    "musl": "musl (Alpine Linux)",
    "android": "Android",
}


def made_for(binary: Binary) -> str | None:
    """The CPU or system that it is for, if that is not the board's."""
    if binary.kind in ("mach-o", "pe"):
        return TITLES[binary.kind]
    other = binary.machine if binary.machine != BOARD_MACHINE else binary.abi
    return None if other in (None, "gnu") else TITLES.get(str(other), other)


def _family(binary: Binary) -> str:
    """What the names of builds of one thing for several CPUs, Pythons or CUDAs share."""
    if binary.kind == "gpu":
        return binary.member
    name, marks = _VARIANT_IN_NAME.subn("*", MODULE_SUFFIX.sub(".module", binary.member))
    return re.sub(r"\*([-_/.]\*)+", "*", _EXTENSION.sub("", name)) if marks else name


def _cuda_distance(binary: Binary, target: Target) -> tuple[bool, bool]:
    """Whether the CUDA in its name differs from the target's: in the major version, and at all."""
    match = _CUDA_IN_NAME.search(binary.member.lower())
    if match is None:
        return False, False
    major, minor = version(target.release.versions.cuda)
    return int(match[1]) != major, match[2] != str(minor)


def _is_spare(binary: Binary, report: Report) -> bool:
    """Whether it is there for another system, or as data for tests."""
    if binary.kind in ("mach-o", "pe") and not binary.name.endswith(".so"):
        if report.wheel and not binary.name.endswith((".dylib", ".pyd", ".dll")):
            return True  # Launchers, which pure wheels carry for every system.
        return BOARD_MACHINE in report.machines
    is_module = MODULE_SUFFIX.search(binary.name) is not None
    is_odd = binary.kind == "gpu" or made_for(binary) is not None
    return bool(report.wheel and is_odd and not is_module and TEST_DATA.search(binary.member))


@lru_cache(maxsize=1)
def families(report: Report) -> list[list[Binary]]:
    """The binaries of which a board loads one each."""
    linked = {soname for binary in report.binaries for soname in binary.needed}
    groups: dict[str, list[Binary]] = defaultdict(list)
    for binary in report.code_holders:
        if binary.name in linked and not _VARIANT_IN_NAME.search(binary.member.rpartition("/")[0]):
            groups[f"/{binary.member}"].append(binary)
        elif not _is_spare(binary, report):
            groups[_family(binary)].append(binary)
    return list(groups.values())


def loaded(
    groups: list[list[Binary]], target: Target, errors: Callable[[Binary], int]
) -> list[Binary]:
    """The best of each family. `errors` counts what is wrong with one binary."""

    def rank(binary: Binary) -> tuple[bool, ...]:
        foreign, lost = made_for(binary) is not None, not python_finds(binary, target)
        return foreign, binary.machine is None, lost, *_cuda_distance(binary, target)

    def best(family: list[Binary]) -> Binary:
        first = min(map(rank, family))
        tied = [binary for binary in family if rank(binary) == first]
        return min(tied, key=errors) if tied[1:] else tied[0]

    return [best(family) if family[1:] else family[0] for family in groups]


def check_machines(binaries: Sequence[Binary], report: Report, target: Target) -> Iterator[Finding]:
    """An error for foreign code among the loaded `binaries`, and a warning for the rest."""
    members = {binary.member for binary in binaries}
    groups: dict[Severity, dict[str, str]] = defaultdict(dict)
    for binary in report.binaries:
        if (other := made_for(binary)) and (binary.member in members or binary.machine):
            groups["error" if binary.member in members else "warning"][binary.member] = other
    for severity, found in groups.items():
        kinds = listing(sorted(set(found.values())))
        if severity == "error":
            message = f"It has code for {kinds}, and a Jetson runs {BOARD_MACHINE} Linux code."
            yield Finding(severity, "architecture", message, rebuild(target), tuple(found))
        else:
            message = f"It also has code for {kinds}, which the board would not load."
            remedy = "Leave those files out if they are there by mistake."
            yield Finding(severity, "spare-binary", message, remedy, tuple(found))
