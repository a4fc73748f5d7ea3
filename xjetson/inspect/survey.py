"""Judging one report against many targets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from xjetson.catalog import Board, Release, Target
from xjetson.inspect.findings import Verdict
from xjetson.inspect.report import Report
from xjetson.inspect.tags import tagged_pythons
from xjetson.inspect.verdict import judge

ABOUT_PYTHON = {"python-tag", "requires-python", "module-name", "libpython"}


def _pythons(report: Report, release: Release) -> Iterator[str]:
    """The stock one first, then what the distribution packages, then what the wheel names."""
    named = tagged_pythons(report.wheel) if report.wheel else []
    return iter(dict.fromkeys([*release.pythons, *named]))


def survey(
    report: Report,
    boards: Sequence[Board],
    releases: Sequence[Release],
    python: str | None = None,
    allow_jit: bool = False,
) -> list[Verdict]:
    """A verdict for each board on each of its releases, with a Python that suits, if one does.

    Targets that differ in nothing that is judged share their findings, whose words are those
    for the newest of them.
    """
    known: dict[object, Verdict] = {}

    def best(board: Board, release: Release) -> Verdict:
        first = None
        for one in [python] if python else _pythons(report, release):
            verdict = judge(report, Target((board,), release, one), allow_jit)
            first = first or verdict
            if not any(error.code in ABOUT_PYTHON for error in verdict.errors):
                return verdict
        assert first
        return first

    verdicts = []
    for board in reversed(boards):
        for release in (one for one in reversed(releases) if board.name in one.boards):
            facts = (release.versions, release.sonames, release.pythons, release.desktop_cubins)
            key = board.soc.name, repr(facts)
            if key not in known:
                known[key] = best(board, release)
            target = replace(known[key].target, boards=(board,), release=release)
            verdicts.append(replace(known[key], target=target))
    return verdicts[::-1]
