"""NVIDIA's containers of GPU code: fatbins, cubins and PTX, from CUDA 8 to 13.

NVIDIA publishes no layout. This one agrees with cuobjdump. An entry's header is never
compressed, so payloads are skipped but for a look at their first bytes.
"""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from xjetson.inspect.report import Code, Fatbin, Version
from xjetson.inspect.stream import Damaged, Stream

MAGIC = b"\x50\xed\x55\xba\x01\x00\x10\x00"
"""The magic number, version 1 and a header size of 16. The number alone occurs by chance."""

ENTRY = struct.Struct("<HHIQI4xHHI8xQ8xQ")
ENTRY_VERSION = 0x0101
PTX, CUBIN = 1, 2
ZSTD, SUFFIX_A, SUFFIX_F = 0x8000, 0x100000, 0x200000
NEW_CUBIN_ABI = 8
FIRST_CUDA_WITH_ZSTD = (12, 4)

MAX_FATBINS = 200_000
MAX_ENTRIES = 1000
MAX_SHAPES = 1000

STUB_BYTES = {PTX: 100, CUBIN: 2048}
"""No entry without kernels or data is larger."""

_CUBIN_TOOLKIT = re.compile(rb"\x7fELF.{,16}?\xbe\x00([\x50-\x81])", re.DOTALL)
"""Up to CUDA 12, e_version follows e_machine and holds the toolkit's version: 114 for 11.4.
LZ4 has seen none of these bytes before, so it leaves them as they are."""
_CONTENT = re.compile(rb"\.text|global|constant[1-9]")
_PTX_HEADER = re.compile(
    rb"^[ \t]*\.version\s+(\d{1,2})\.(\d)\b[^.]{,200}\.target\s+(?:sm|compute)_(\d{2,3})([af]?)",
    re.MULTILINE,
)


class Found(NamedTuple):
    start: int
    end: int
    fatbin: Fatbin


def cuda_of_ptx(isa: Version) -> Version:
    """The first CUDA whose driver takes a PTX version."""
    major, minor = isa
    if major == 6 and minor >= 3:
        return 10, minor - 3
    return major + (4 if major >= 7 else 3), minor + (isa >= (8, 6) and major == 8)


def _cuda_of_cubin(sm: int, abi: int, head: bytes) -> Version:
    if abi >= NEW_CUBIN_ABI:
        return (12, 8) if sm >= 100 and sm != 110 else (13, 0)
    match = _CUBIN_TOOLKIT.search(head, 0, 32)
    return divmod(match[1][0], 10) if match else ()


def _unzstd(data: bytes) -> bytes:
    from xjetson.inspect.zstd import zstd

    try:
        return zstd.ZstdDecompressor().decompress(data, STUB_BYTES[CUBIN])
    except zstd.ZstdError as error:
        raise Damaged("a fatbin's zstd data is broken") from error


def _entry(stream: Stream, at: int, end: int) -> tuple[int, Code | None, bool] | None:
    """Where the entry at `at` ends, its code, and whether it is a stub; None if there is none."""
    data = stream.read(at, ENTRY.size)
    if len(data) < ENTRY.size:
        return None
    kind, mark, header, size, _, minor, major, sm, flags, unpacked = ENTRY.unpack(data)
    after = at + header + size
    if mark != ENTRY_VERSION or header < 48 or after > end:
        return None
    if kind not in (PTX, CUBIN):  # Input to the device linker, or a companion of a cubin.
        return after, None, True
    if not 10 <= sm < 1000:
        return None
    suffix = "a" if flags & SUFFIX_A else "f" if flags & SUFFIX_F else ""
    small = max(size, unpacked if header >= ENTRY.size else 0) <= STUB_BYTES[kind]
    if kind == PTX:
        code = Code("ptx", sm, suffix, (major, minor), cuda_of_ptx((major, minor)))
        empty = small
    else:
        head = stream.read(at + header, size if small else min(size, 32))
        if not flags & ZSTD and b"\x7fELF" not in head[:16]:
            return None
        code = Code("cubin", sm, suffix, (), _cuda_of_cubin(sm, minor, head))
        empty = small and not _CONTENT.search(_unzstd(head) if flags & ZSTD else head)
    if flags & ZSTD:
        code = code._replace(cuda=max(code.cuda, FIRST_CUDA_WITH_ZSTD), zstd=True)
    return after, code, empty


def _fatbin(stream: Stream, start: int, limit: int) -> Found | None:
    """The fatbin at `start`, or None where its magic is there by chance."""
    at = start + 16
    end = at + int.from_bytes(stream.read(start + 8, 8), "little")
    codes: set[Code] = set()
    empty = {"cubin": True, "ptx": True}
    for _ in range(MAX_ENTRIES):
        if at == end:
            cubins = any(code.kind == "cubin" for code in codes)
            return Found(start, end, Fatbin(frozenset(codes), empty["cubin" if cubins else "ptx"]))
        entry = _entry(stream, at, min(end, limit))
        if entry is None:
            if at == start + 16:
                return None
            raise Damaged(f"the fatbin at byte {start} breaks off at byte {at}")
        at, code, stub = entry
        if code:
            codes.add(code)
            empty[code.kind] &= stub
    raise Damaged(f"the fatbin at byte {start} has more than {MAX_ENTRIES} entries")


def find_fatbins(stream: Stream, start: int, end: int) -> Iterator[Found]:
    """Every fatbin between two offsets, in order."""
    shapes: dict[Fatbin, Fatbin] = {}
    for _ in range(MAX_FATBINS):
        start = stream.find(MAGIC, start, end)
        if start >= end:
            return
        found = _fatbin(stream, start, end)
        if found:
            yield found._replace(fatbin=shapes.setdefault(found.fatbin, found.fatbin))
        if len(shapes) > MAX_SHAPES:
            raise Damaged(f"it has more than {MAX_SHAPES} different kinds of fatbin")
        start = found.end if found else start + len(MAGIC)
    raise Damaged(f"it has more than {MAX_FATBINS} fatbins")


def loose_cubin(head: bytes) -> Fatbin:
    """A cubin file, from its ELF header."""
    abi, flags = head[8], int.from_bytes(head[48:52] if head[4] == 2 else head[36:40], "little")
    sm = (flags >> 8 if abi >= NEW_CUBIN_ABI else flags) & 0xFF
    return Fatbin(frozenset([Code("cubin", sm, "", (), _cuda_of_cubin(sm, abi, head))]))


def loose_ptx(head: bytes) -> Fatbin | None:
    """A PTX file, from its first lines."""
    match = _PTX_HEADER.search(re.sub(rb"//.*", b"", head))
    if match is None:
        return None
    isa = int(match[1]), int(match[2])
    return Fatbin(frozenset([Code("ptx", int(match[3]), match[4].decode(), isa, cuda_of_ptx(isa))]))
