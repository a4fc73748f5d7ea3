"""Fetch and manage sysroots: the board's libraries, with the x86 programs that compile for them."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from xjetson.cli.fetching import add_fetch_options, chosen_target, fetch_options
from xjetson.cli.options import add_target_options, named_boards, named_python, named_release
from xjetson.cli.terminal import progress
from xjetson.errors import UsageError, XjetsonError
from xjetson.store import Store
from xjetson.sysroot import fetch
from xjetson.sysroot.fetched import Fetched, fetched, remove, verify
from xjetson.sysroot.request import Request

EXAMPLE = """\
xjetson sysroot fetch --jetpack 4.3
xjetson sysroot fetch --target xavier-nx --release debian-12 --with libhdf5-dev
xjetson sysroot list"""

SHOWN_CHANGES = 20
ACTIONS = {
    "fetch": "download, verify and unpack a sysroot, or mend one",
    "list": "list the fetched sysroots",
    "path": "print a fetched sysroot's folder",
    "verify": "check the files of one sysroot, or of all",
    "remove": "delete a sysroot, and the packages that no other needs",
    "export": "write the root as a tarball for `docker import`",
}


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    for name, summary in ACTIONS.items():
        action = actions.add_parser(
            name,
            help=summary,
            description=f"{summary.capitalize()}.",
            epilog=f"example: xjetson sysroot {name}"
            + {"list": "", "export": " --jetpack 4.3 -o root.tar"}.get(name, " --jetpack 4.3"),
            allow_abbrev=False,
        )
        if name == "list":
            action.add_argument("--json", action="store_true")
            continue
        if name == "fetch":
            action.add_argument("--download-only", action="store_true", help="unpack nothing yet")
        elif name == "export":
            action.add_argument("-o", "--output", type=Path, required=True, metavar="FILE")
        else:
            action.add_argument("id", nargs="?", help="as `sysroot list` shows it")
        add_target_options(action)
        add_fetch_options(action)


def _describe(item: Fetched) -> str:
    lock = item.lock
    extras = f"  with {', '.join(lock.extras)}" if lock.extras else ""
    extras += "  static" if lock.static else ""
    state = "" if item.is_complete else "  (not unpacked)"
    return f"{lock.id}  {lock.release:<10} {lock.soc}  Python {lock.python}{extras}{state}"


def _matching(args: Namespace, store: Store) -> list[Fetched]:
    """The one that `fetch` makes of these flags; else all that agree with those given."""
    items = fetched(store)
    if args.id:
        word = args.id.strip().lower()
        return [i for i in items if i.lock.id.startswith(word) or word == i.lock.release]
    release, python, options = named_release(args), named_python(args), fetch_options(args)
    if release or named_boards(args) or options.lock:
        target = chosen_target(args, store, progress(), board_needed=False)
        request = Request(target, options, store, progress())
        exact = request.users_lock() or request.recorded_lock()
        if exact and args.action != "verify":
            return [item for item in items if item.lock.id == exact.id]
        items = [item for item in items if item.lock.release == target.release.name]
        if named_boards(args):
            items = [item for item in items if request.suits_soc(item.lock)]
    return [
        item
        for item in items
        if python in (None, item.lock.python) and set(options.extras) <= set(item.lock.extras)
    ]


def _one(items: list[Fetched]) -> Fetched:
    if len(items) > 1:
        listing = "".join(f"\n  {_describe(item)}" for item in items)
        raise UsageError("Several sysroots match.", f"Name one by its ID:{listing}")
    return items[0]


def _verify(items: list[Fetched], store: Store) -> int:
    damaged = 0
    for item in items:
        changed = verify(store, item.lock)
        print(f"{_describe(item)}: {'changed' if changed else 'intact'}")
        for path in changed[:SHOWN_CHANGES]:
            print(f"  {path}")
        damaged += bool(changed)
    if damaged:
        raise XjetsonError(
            "Files in the store have changed.", "`xjetson sysroot fetch` with its flags mends them."
        )
    return 0


def _list(store: Store, as_json: bool) -> None:
    items = fetched(store)
    if as_json:
        fields = {"release", "soc", "python", "extras"}
        rows = [
            {"id": i.lock.id, **i.lock.model_dump(include=fields)}
            | {"path": str(i.tree) if i.is_complete else None}
            for i in items
        ]
        print(json.dumps({"format": 1, "sysroots": rows}, indent=2))
    elif items:
        print("\n".join(map(_describe, items)))
    else:
        progress().note("No sysroot is fetched yet.")


def _fetch(args: Namespace, store: Store) -> None:
    if args.download_only and args.offline:
        raise UsageError("--download-only and --offline exclude each other.", "Leave one out.")
    shown = progress()
    target = chosen_target(args, store, shown, board_needed=False)
    sysroot = fetch(
        target, fetch_options(args), store, shown, download_only=args.download_only, check=True
    )
    if not args.download_only:
        print(sysroot.tree)


def _export(args: Namespace, store: Store) -> None:
    from xjetson.root.tarball import write_tarball
    from xjetson.toolchain import open_toolchain

    shown = progress()
    target = chosen_target(args, store, shown, board_needed=False)
    write_tarball(open_toolchain(target, fetch_options(args), store, shown), args.output, shown)
    print(args.output)


def run(args: Namespace) -> int:
    store = Store.default()
    if args.action == "fetch":
        _fetch(args, store)
    elif args.action == "export":
        _export(args, store)
    elif args.action == "list":
        _list(store, args.json)
    else:
        items = [i for i in _matching(args, store) if i.is_complete or args.action == "remove"]
        if not items:
            raise XjetsonError(
                "No such sysroot is fetched.",
                "`xjetson sysroot list` shows those that are, and `sysroot fetch` adds one.",
            )
        if args.action == "verify":
            return _verify(items, store)
        if args.action == "path":
            print(_one(items).tree)
        elif args.id or named_release(args) or named_boards(args):
            remove(store, item := _one(items))
            print(f"Removed {_describe(item).removesuffix('  (not unpacked)')}")
        else:
            raise UsageError("No sysroot is named.", "Add its ID, or --jetpack or --release.")
    return 0
