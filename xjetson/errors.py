"""The errors that library code raises and the command line prints."""

from collections.abc import Iterable


class XjetsonError(Exception):
    """A job that failed: what caused it, and what the user can do about it."""

    exit_code = 1

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause}\n{self.remedy}"


class UsageError(XjetsonError):
    """Bad usage or unreadable input."""

    exit_code = 2


def did_you_mean(text: str, known: Iterable[str]) -> str:
    """A sentence, with a space after it, that names what `text` may be a typo of; or nothing."""
    import difflib

    near = difflib.get_close_matches(text.lower(), list(known), n=3, cutoff=0.7)
    return f"Did you mean {' or '.join(near)}? " if near else ""
