"""The release's packages that a wheel needs and that a stock board may lack."""

from pathlib import Path

from xjetson.inspect import read_report
from xjetson.root import Root
from xjetson.sysroot.trees import package_nodes


def extra_packages(wheel: Path, root: Root) -> set[str]:
    """Those of the root's extra packages that hold a library which `wheel` loads."""
    extras = [p for p in root.lock.packages if p.extra and p.side == "sysroot"]
    needed = set(read_report(wheel).needed) if extras else set()
    return {
        package.name
        for package in extras
        for path in package_nodes(root.store, root.lock, package)
        if path.rpartition("/")[2] in needed
    }


def apt_line(packages: set[str]) -> str:
    return f"sudo apt install {' '.join(sorted(packages))}"
