"""From what people type or paste to a board or a release."""

from pathlib import Path

from xjetson.catalog.boards import Board, boards
from xjetson.catalog.releases import Release, load_release, release_files
from xjetson.errors import UsageError


def find_board(text: str) -> Board:
    if text not in boards():
        raise UsageError(f"There is no board {text!r}.", f"Boards: {', '.join(boards())}.")
    return boards()[text]


def find_boards(text: str) -> tuple[Board, ...]:
    """One board, or several with commas between them."""
    return tuple(find_board(part) for part in text.split(","))


def find_release(text: str) -> Release:
    """A release by name, or the path of a release file."""
    if text.endswith(".toml"):
        return load_release(Path(text))
    if text not in release_files():
        raise UsageError(f"There is no release {text!r}.", "`xjetson targets` lists them.")
    return load_release(release_files()[text])
