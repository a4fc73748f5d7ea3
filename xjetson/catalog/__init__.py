"""Boards, releases and targets."""

from xjetson.catalog.board_names import find_board, find_boards, matching_boards
from xjetson.catalog.boards import Board, Soc, boards
from xjetson.catalog.pythons import find_python
from xjetson.catalog.release_names import find_release, matching_releases
from xjetson.catalog.releases import Release, jetpacks, load_release, releases
from xjetson.catalog.targets import Target, make_target

__all__ = [
    "Board",
    "Release",
    "Soc",
    "Target",
    "boards",
    "find_board",
    "find_boards",
    "find_python",
    "find_release",
    "jetpacks",
    "load_release",
    "make_target",
    "matching_boards",
    "matching_releases",
    "releases",
]
