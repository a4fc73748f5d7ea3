"""The links that a maintainer script would ask of update-alternatives, read without running it."""

import posixpath
import re
from collections.abc import Iterator

_PATH = r"""["']?(/[\w./+-]+)["']?"""
_LINK = rf"\s+{_PATH}\s+\S+\s+{_PATH}(?!\S)"


def alternatives(script: str) -> Iterator[tuple[int, str, str]]:
    """Priority, path and target of each link that the script spells out in full."""
    for line in script.replace("\\\n", " ").splitlines():
        if "update-alternatives" not in line or line.lstrip().startswith("#"):
            continue
        if master := re.search(rf"--install{_LINK}\s+(-?\d{{1,9}})", line):
            for path, target in [master.group(1, 2), *re.findall(rf"--slave{_LINK}", line)]:
                yield int(master[3]), posixpath.normpath(path).lstrip("/"), target
