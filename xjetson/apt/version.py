"""Debian's order of versions."""

import re

_Part = list[tuple[list[int], int, str]]


def _weight(character: str) -> int:
    """A tilde sorts before the end of the text, which is 0; then letters; then the rest."""
    if character == "~":
        return -1
    return ord(character) + (0 if character.isalpha() else 256)


def _part(text: str) -> _Part:
    runs = re.findall(r"([^0-9]*)0*([0-9]*)", text or "0")
    return [([*map(_weight, letters), 0], len(digits), digits) for letters, digits in runs]


def version_key(version: str) -> tuple[_Part, _Part, _Part]:
    epoch, rest = version.split(":", 1) if ":" in version else ("", version)
    upstream, revision = rest.rsplit("-", 1) if "-" in rest else (rest, "")
    return _part(epoch), _part(upstream), _part(revision)
