"""The packages that a target asks for: its release's file and the pinned tools, filled in."""

from functools import cache
from typing import Any

from xjetson.catalog import Target
from xjetson.catalog.packages import PackageSet
from xjetson.catalog.releases import extended_table
from xjetson.data import Table, data_path, merge

ARCHITECTURES = {"sysroot": "arm64", "toolchain": "amd64", "tools": "amd64"}


@cache
def _tools() -> Table:
    return extended_table(data_path("toolchains", "tools.toml"))


def _filled(value: Any, variables: dict[str, str]) -> Any:
    if isinstance(value, str):
        return value.format_map(variables)
    if isinstance(value, dict):
        return {_filled(key, variables): _filled(item, variables) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_filled(item, variables) for item in value]
    return value


def package_set(target: Target, soc: str | None = None) -> PackageSet:
    """With `soc`, as if the board had that SoC."""
    soc = soc or target.board.soc.name
    own = target.release.model_dump(include=set(PackageSet.model_fields))
    table = merge(_tools(), own)
    table["never"] = [*_tools()["never"], *own["never"]]
    for part in ("groups", "installers"):
        items = table[part].items()
        table[part] = {name: item for name, item in items if soc in (item.get("socs") or [soc])}
    return PackageSet.model_validate(_filled(table, {**target.variables, "soc": soc}))
