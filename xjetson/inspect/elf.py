"""An ELF file's machine, needs and fatbins, in one pass.

pyelftools decodes each record. Its ELFFile is not used: that seeks back and forth, and each
step back in a zip member means inflating it again.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any

from xjetson.inspect.fatbin import Found, count_fatbins, find_fatbins, loose_cubin
from xjetson.inspect.report import Binary, Fatbin
from xjetson.inspect.stream import Damaged, Stream

MAGIC = b"\x7fELF"
HEADER_BYTES = 64

MAX_SEGMENTS = 256
MAX_SECTIONS = 4096
"""Of a linked file. An object file's sections are not read."""
MAX_TABLE_BYTES = 1 << 16
MAX_PADDING = 256
"""Between two fatbins in their section."""

VERSION_IS_WEAK = 2
GPU_MACHINES = ("EM_CUDA", "EM_AMDGPU")
MACHINES = {"EM_386": "x86", "EM_PPC64": "ppc64", "EM_S390": "s390x"}
LINUX_ABIS = ("ELFOSABI_SYSV", "ELFOSABI_LINUX")


@cache
def _structs(little_endian: bool, bits: int) -> Any:
    from elftools.elf.structs import ELFStructs

    structs: Any = ELFStructs(little_endian, bits)
    structs.create_basic_structs()
    structs.create_advanced_structs()
    return structs


def _records(record: Any, data: bytes) -> Iterator[Any]:
    size = record.sizeof()
    return (record.parse(data[at : at + size]) for at in range(0, len(data) - size + 1, size))


class Header:
    def __init__(self, data: bytes) -> None:
        if len(data) < HEADER_BYTES or data[4] not in (1, 2) or data[5] not in (1, 2):
            raise Damaged("its ELF header is broken")
        self.bits, self.little_endian = 32 * data[4], data[5] == 1
        self.structs = _structs(self.little_endian, self.bits)
        self.fields = self.structs.Elf_Ehdr.parse(data)

    @property
    def machine(self) -> str | None:
        """The CPU, as `uname -m` calls it. Code for a GPU has none."""
        name = self.fields.e_machine
        if name in GPU_MACHINES:
            return None
        if isinstance(name, int):
            return f"machine {name}"
        machine = MACHINES.get(name) or str(name).removeprefix("EM_").lower()
        if machine == "aarch64" and (self.bits, self.little_endian) != (64, True):
            return "aarch64_ilp32" if self.little_endian else "aarch64_be"
        return machine


class _Linked:
    """A library or a program."""

    def __init__(self, stream: Stream, header: Header) -> None:
        self.stream, self.header = stream, header
        self.structs, self.fields = header.structs, header.fields
        if not 0 < self.fields.e_phnum <= MAX_SEGMENTS or self.fields.e_shnum > MAX_SECTIONS:
            raise Damaged("its ELF header is broken")
        record = self.structs.Elf_Phdr
        size = self.fields.e_phnum * record.sizeof()
        segments = list(_records(record, stream.exactly(self.fields.e_phoff, size, "its segments")))
        self.loads = [s for s in segments if s.p_type == "PT_LOAD" and s.p_filesz]
        self.dynamic = next((s for s in segments if s.p_type == "PT_DYNAMIC"), None)
        self.has_interpreter = any(s.p_type == "PT_INTERP" for s in segments)
        if any(s.p_offset + s.p_filesz > stream.size for s in self.loads):
            raise Damaged("it ends before its code does")
        stream.expect(self.fields.e_shoff)
        stream.expect(self.dynamic.p_offset if self.dynamic else 0)

    def _offset(self, address: int) -> int:
        for load in self.loads:
            if 0 <= address - load.p_vaddr < load.p_filesz:
                return int(load.p_offset + address - load.p_vaddr)
        raise Damaged("its dynamic section points outside it")

    def _names(self, address: int, offsets: list[int]) -> dict[int, str]:
        names, left = {}, MAX_TABLE_BYTES
        for offset in sorted(offsets):
            name, end, _ = self.stream.read(self._offset(address) + offset, left).partition(b"\0")
            if not end:
                raise Damaged("a name in its dynamic section has no end")
            names[offset] = sys.intern(name.decode(errors="replace"))
            left -= len(name)
        return names

    def runnable(self, found: list[Found]) -> Iterator[Found]:
        """Those of `found` that the driver can be given: not the device linker's input."""
        record = self.structs.Elf_Shdr
        size = self.fields.e_shnum * record.sizeof()
        table = self.stream.exactly(self.fields.e_shoff, size, "its sections")
        spans: dict[str, range] = {}
        if self.fields.e_shstrndx < self.fields.e_shnum:
            at = self.fields.e_shstrndx * record.sizeof()
            strings = record.parse(table[at : at + record.sizeof()])
            names = self.stream.exactly(
                strings.sh_offset, min(strings.sh_size, MAX_TABLE_BYTES), "its section names"
            )
            for section in _records(record, table) if b"fatbin\0" in names else ():
                name = names[section.sh_name : section.sh_name + 16].partition(b"\0")[0]
                span = range(section.sh_offset, section.sh_offset + section.sh_size)
                if section.sh_type != "SHT_NOBITS":
                    spans[name.decode(errors="replace")] = span
        _check_filled(spans.get(".nv_fatbin", range(0)), found)
        return (one for one in found if one.start not in spans.get("__nv_relfatbin", ()))

    def _tags(self) -> Iterator[tuple[str, int]]:
        if self.dynamic is None or not self.dynamic.p_filesz:
            return
        size = min(self.dynamic.p_filesz, MAX_TABLE_BYTES)
        data = self.stream.exactly(self.dynamic.p_offset, size, "its dynamic section")
        for entry in _records(self.structs.Elf_Dyn, data):
            if entry.d_tag == "DT_NULL":
                return
            yield entry.d_tag, entry.d_val
        raise Damaged("its dynamic section has no end")

    def _version_needs(self, address: int) -> Iterator[tuple[int, int]]:
        data = self.stream.read(self._offset(address), MAX_TABLE_BYTES)
        left = len(data) // 16

        def chain(record: Any, at: int, link: str) -> Iterator[tuple[int, Any]]:
            nonlocal left
            step = 1
            while step:
                left -= 1
                if at + 16 > len(data) or left < 0:
                    raise Damaged("its table of symbol versions is broken")
                entry = record.parse(data[at : at + 16])
                yield at, entry
                step = entry[link]
                at += step

        for at, need in chain(self.structs.Elf_Verneed, 0, "vn_next"):
            for _, one in chain(self.structs.Elf_Vernaux, at + need.vn_aux, "vna_next"):
                if not one.vna_flags & VERSION_IS_WEAK:
                    yield need.vn_file, one.vna_name

    def binary(self, name: str, fatbins: Counter[Fatbin]) -> Binary:
        entries = list(self._tags())
        tags = dict(entries)
        needs = [value for tag, value in entries if tag == "DT_NEEDED"]
        pairs = list(self._version_needs(tags["DT_VERNEED"])) if "DT_VERNEED" in tags else []
        own, path = tags.get("DT_SONAME"), tags.get("DT_RUNPATH", tags.get("DT_RPATH"))
        wanted = {own, path, *needs, *(offset for pair in pairs for offset in pair)}
        names = self._names(tags.get("DT_STRTAB", -1), [at for at in wanted if at is not None])
        needed = tuple(names[offset] for offset in needs)
        is_program = self.fields.e_type == "ET_EXEC" or (self.has_interpreter and own is None)
        return Binary(
            name,
            "program" if is_program else "library",
            self.header.machine,
            _abi(self.header, needed),
            None if own is None else names[own],
            needed,
            tuple((names[library], names[version]) for library, version in pairs),
            fatbins,
            () if path is None else tuple(names[path].split(":")),
        )


def _check_filled(section: range, found: list[Found]) -> None:
    """A hole in .nv_fatbin is a fatbin that could not be read."""
    at = section.start
    for one in found:
        if one.start in section and one.start - at <= MAX_PADDING:
            at = one.end
    if section.stop - at > (MAX_PADDING if at > section.start else 0):
        raise Damaged(f"there is no readable fatbin at byte {at} of its GPU code")


def _abi(header: Header, needed: tuple[str, ...]) -> str:
    system = header.fields.e_ident["EI_OSABI"]
    if system not in LINUX_ABIS and header.machine != "arm":
        return str(system).removeprefix("ELFOSABI_").lower()
    if any(name.startswith("libc.musl") for name in needed):
        return "musl"
    if "libc.so" in needed:
        return "android" if {"libdl.so", "libm.so", "liblog.so"} & set(needed) else "musl"
    return "gnu"


def read_elf(name: str, stream: Stream) -> Binary | None:
    head = stream.read(0, HEADER_BYTES)
    header = Header(head)
    if header.fields.e_machine == "EM_CUDA":
        stream.exactly(header.fields.e_shoff, header.fields.e_shentsize, "its sections")
        return Binary(name, "gpu", fatbins={loose_cubin(head): 1})
    if header.machine is None or header.fields.e_type == "ET_CORE":
        return None
    if header.fields.e_type == "ET_REL":
        stream.exactly(header.fields.e_shoff, header.fields.e_shentsize, "its sections")
        return Binary(name, "object", header.machine, fatbins=count_fatbins(stream, 0, stream.size))
    if header.fields.e_type not in ("ET_DYN", "ET_EXEC"):
        raise Damaged("its ELF header is broken")
    linked = _Linked(stream, header)
    found = list(find_fatbins(stream, 0, stream.size))
    stream.finish()
    runnable = linked.runnable(found)
    return linked.binary(name, Counter(one.fatbin for one in runnable if one.fatbin.codes))
