"""Boards, releases and targets."""

from xjetson.catalog.boards import Board, Soc, boards
from xjetson.catalog.names import find_board, find_boards, find_release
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
    "find_release",
    "jetpacks",
    "load_release",
    "make_target",
    "releases",
]
