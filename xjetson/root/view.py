"""What a command sees beyond the root itself."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from xjetson.errors import UsageError
from xjetson.toolchain import Toolchain
from xjetson.toolchain.tree import HOME, USER

PATH = "/usr/local/cuda/bin:/usr/local/bin:/usr/bin:/usr/sbin"
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
PROXIES = ("http_proxy", "https_proxy", "no_proxy")


@dataclass(frozen=True)
class View:
    mounts: Mapping[str, Path] = field(default_factory=dict)
    """A path in the root -> a file or folder of the host. All are writable."""
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: str = "/tmp"
    network: bool = False


def environment(toolchain: Toolchain, view: View) -> dict[str, str]:
    env = {
        "PATH": PATH,
        "HOME": HOME,
        "USER": USER,
        "LANG": "C.UTF-8",
        "QEMU_CPU": toolchain.target.board.soc.qemu_cpu,
    }
    if view.network:
        names = [*PROXIES, *map(str.upper, PROXIES)]
        env |= {name: os.environ[name] for name in names if name in os.environ}
        env["SSL_CERT_FILE"] = CERTIFICATES
    return {**env, **view.env}


def _network_files() -> dict[str, str]:
    import ssl

    import certifi

    bundle = os.environ.get("REQUESTS_CA_BUNDLE") or ssl.get_default_verify_paths().cafile
    files = {path: path for path in ("/etc/resolv.conf", "/etc/hosts") if os.path.exists(path)}
    return {**files, CERTIFICATES: bundle or certifi.where()}


def _real_path(tree: Path, inside: str) -> str:
    """`inside`, with the root's own links followed. They are all relative."""
    return os.path.realpath(f"{tree}/{inside}").removeprefix(str(tree)) or "/"


def all_mounts(toolchain: Toolchain, view: View, scratch: Path) -> dict[str, Path]:
    """The view's mounts and those of every command, outer ones first."""

    def empty(name: str) -> Path:
        (scratch / name).mkdir(exist_ok=True)
        return scratch / name

    mounts = {"/tmp": empty("tmp"), HOME: empty("home")}
    for inside, source in _network_files().items() if view.network else ():
        mounts[inside] = Path(shutil.copyfile(source, scratch / os.path.basename(inside)))
    store = toolchain.store.path
    for inside, host in view.mounts.items():
        place, real = _real_path(toolchain.tree, inside), host.resolve()
        own = Path(f"{toolchain.tree}{place}")
        if own.is_dir() and any(own.iterdir()) and place != "/home":
            raise UsageError(
                f"The folder {inside} would hide the root's own.", "Work in another folder."
            )
        if real.is_relative_to(store) and _is_kept(real.relative_to(store)):
            raise UsageError(
                f"{host} is part of the store, which commands may not alter.",
                "Work in another folder.",
            )
        mounts[place] = real
        if store.is_relative_to(real):
            mounts[os.path.join(place, store.relative_to(real))] = empty("hidden")
    return dict(sorted(mounts.items()))


def _is_kept(path: Path) -> bool:
    return len(path.parts) < 2 or path.parts[0] not in ("work", "caches", "tmp")
