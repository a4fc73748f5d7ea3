"""The flags that name a target, for every command that takes one."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from xjetson.catalog import Board, Release, find_boards, find_release
from xjetson.cli.config import project_config


def add_target_options(parser: ArgumentParser) -> None:
    parser.set_defaults(project=None)
    group = parser.add_argument_group("target")
    group.add_argument("--target", metavar="BOARD", help="nano, tx2, xavier-nx, orin-nano...")
    release = group.add_mutually_exclusive_group()
    release.add_argument("--jetpack", metavar="V", help="a JetPack or L4T version")
    release.add_argument("--release", metavar="NAME|FILE", help="any release, or a release file")
    group.add_argument("--python", metavar="X.Y", help="default: the release's own")


def named_boards_text(args: Namespace) -> str | None:
    project: Path | None = args.project
    text: str | None = args.target
    return project_config(project).target if text is None else text


def named_boards(args: Namespace) -> tuple[Board, ...]:
    """The boards of the flag, else of xjetson.toml, else none."""
    text = named_boards_text(args)
    return () if text is None else find_boards(text)


def named_release(args: Namespace) -> Release | None:
    """The release of the flags, else of XJETSON_JETPACK, else of xjetson.toml."""
    config = project_config(args.project)
    variable = os.environ.get("XJETSON_JETPACK") or None
    for text in (args.jetpack, args.release, variable, config.jetpack, config.release):
        if text is not None:
            return find_release(text)
    return None


def named_python(args: Namespace) -> str | None:
    text: str | None = args.python
    return project_config(args.project).python if text is None else text
