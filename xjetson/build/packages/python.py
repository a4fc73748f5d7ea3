"""A target's Python as packaging sees it. Nothing here comes from the host's."""

from packaging.tags import Tag, compatible_tags, cpython_tags

from xjetson.catalog import Target

_OLD_NAMES = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}


def markers(target: Target) -> dict[str, str]:
    return {
        "implementation_name": "cpython",
        "implementation_version": target.python_full,
        "os_name": "posix",
        "platform_machine": "aarch64",
        "platform_python_implementation": "CPython",
        "platform_release": "",
        "platform_system": "Linux",
        "platform_version": "",
        "python_full_version": target.python_full,
        "python_version": target.python,
        "sys_platform": "linux",
    }


def tag_ranks(target: Target, machine: str = "aarch64") -> dict[Tag, int]:
    """Each tag that the target takes, or its x86 Python does, with 0 for the best."""
    platforms = [f"linux_{machine}"]
    for minor in range(int(target.release.versions.glibc.split(".")[1]), 4, -1):
        names = (f"manylinux_2_{minor}", _OLD_NAMES.get(minor))
        platforms += [f"{name}_{machine}" for name in names if name]
    version = target.python_version
    python = f"cp{version[0]}{version[1]}"
    abi = python + ("m" if version < (3, 8) else "")
    tags = [*cpython_tags(version, [abi], platforms), *compatible_tags(version, python, platforms)]
    return {tag: rank for rank, tag in reversed(list(enumerate(tags)))}
