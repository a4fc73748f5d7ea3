"""Weighing the lines that the rules match, to find the first cause."""

from __future__ import annotations

import string
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING

from xjetson.explain.rules import Rule, Weight, rules
from xjetson.explain.scan import Hit, compiled, search

if TYPE_CHECKING:
    from xjetson.catalog import Target

QUOTE_CHARACTERS = 400

_WARNING = r"\bwarning\b[:\]]|Warning: |\b(?:info|debug)[:\]]|(?:^|: )[WI](?:\d{4})? +[\w\[]"
_SOURCE = r"^\s*(?:\d+ \||case |#\s*(?:define|if))|\[-W[\w+=-]+]$|\(\d+\): warning"
"""A compiler's warning, or the source that it quotes: either can hold any message."""
_CARET = r"\r?\n[ ~]*\^[ ~]*\r?$"
"""How gcc before 9 ends a quotation of source."""


@dataclass(frozen=True)
class Quote:
    line: str
    number: int


@dataclass(frozen=True)
class Diagnosis(Quote):
    code: str
    cause: str
    fix: str

    def __str__(self) -> str:
        return f"Line {self.number}: {self.line}\nCause: {self.cause}\nFix: {self.fix}"


@dataclass(frozen=True)
class Reading:
    diagnosis: Diagnosis | None
    first_error: Quote | None


def _quote(hit: Hit) -> Quote:
    line = hit.match.string
    start = max(0, min(hit.match.start() - QUOTE_CHARACTERS // 2, len(line) - QUOTE_CHARACTERS))
    stop = start + QUOTE_CHARACTERS
    return Quote(
        "..." * (start > 0) + line[start:stop].strip() + "..." * (stop < len(line)), hit.number
    )


def _groups(rule: Rule, hit: Hit) -> dict[str, str] | None:
    """What the rule's named groups hold, if it applies to this line."""
    line = hit.match.string
    if compiled(_SOURCE).search(line) and "error: " not in line.partition('"')[0]:
        return None
    if not rule.warning and compiled(_WARNING).search(line, 0, hit.match.end()):
        return None
    if rule.unless and compiled(rule.unless).search(line):
        return None
    if compiled(_CARET).match(hit.near().partition(line)[2]):
        return None
    if rule.unless_near and compiled(rule.unless_near).search(hit.near()):
        return None
    near = compiled(rule.near).search(hit.near()) if rule.near else hit.match
    return near and {**near.groupdict(""), **hit.match.groupdict("")}


def _diagnosis(
    rule: Rule, quote: Quote, groups: dict[str, str], target: Target | None
) -> Diagnosis:
    from xjetson.explain.facts import Facts

    facts = Facts(groups, target)
    cause, fix = (
        " ".join(string.Formatter().vformat(text, (), facts).split())
        for text in (rule.cause, rule.fix)
    )
    return Diagnosis(quote.line, quote.number, rule.code, cause, fix)


def read_log(log: IO[bytes], target: Target | None = None) -> Reading:
    """Read no more of `log` than it takes to be sure. `target` makes the fixes exact."""
    owners = [rule for rule in rules() for _ in rule.match]
    patterns = [pattern for rule in rules() for pattern in rule.match]
    first: dict[Weight, tuple[Rule, Quote, dict[str, str]]] = {}

    def wanted(pattern: int) -> bool:
        weight = owners[pattern].weight
        return weight not in first and (weight != "failed" or "probe" in first)

    for hit in search(log, patterns, wanted):
        rule = owners[hit.pattern]
        if (groups := _groups(rule, hit)) is None:
            continue
        if rule.weight == "succeeded":
            for weight in ("probe", "error"):
                first.pop(weight, None)
        else:
            first[rule.weight] = rule, _quote(hit), groups
        if "failed" in first or "cause" in first:
            break
    found = [first[weight] for weight in first if weight in ("cause", "probe")]
    found += [first["symptom"]] if "symptom" in first else []
    quotes = [quote for _, quote, _ in first.values()]
    return Reading(
        _diagnosis(*found[0], target) if found else None,
        min(quotes, key=lambda quote: quote.number, default=None),
    )


def diagnose(path: Path, target: Target | None = None) -> Diagnosis | None:
    """The first known cause of failure in the log at `path`."""
    with path.open("rb") as log:
        return read_log(log, target).diagnosis


def first_error(path: Path) -> str:
    """The first line that reports an error, known or not; empty if none does."""
    with path.open("rb") as log:
        quote = read_log(log).first_error
    return quote.line if quote else ""
