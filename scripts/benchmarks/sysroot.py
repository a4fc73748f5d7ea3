"""From downloaded packages to a usable sysroot, against dpkg-deb on the same packages."""

import os
import shutil

from measure import XJETSON, Row, timed
from support.archive import serve
from support.tiny import Tiny

from xjetson.store import Store, remove
from xjetson.sysroot import read_lock

EXTRACT = 'for deb in "$@"; do dpkg-deb -x "$deb" .; done'


def _compare(case, flags, source, scratch):
    """`source` is a store that has the downloads. Each side starts with them in the page cache."""
    path, store, out = scratch / "bench.lock", scratch / "store", scratch / "dpkg"
    fetch = [*XJETSON, "sysroot", "fetch", *flags, "--lock", path]
    timed([*fetch, "--download-only"], env={"XJETSON_HOME": source.path})
    lock, fresh, debs = read_lock(path), Store(store), []
    for package in lock.packages:
        kept = source.use("downloads", package.sha256)
        debs.append(shutil.copy(kept, fresh.use("downloads", package.sha256)))
    del fresh
    out.mkdir()
    os.sync()
    rival = timed(["sh", "-ec", EXTRACT, "sh", *debs], cwd=out)
    remove(out)
    os.sync()
    ours = timed([*fetch, "--offline"], env={"XJETSON_HOME": store})
    remove(store)
    path.unlink()
    return Row(f"unpack {case}", ours, "dpkg-deb -x", rival)


def _small_packages(count, scratch):
    with serve(scratch / f"archive{count}") as server:
        tiny = Tiny(scratch, server)
        for n in range(count):
            files = {f"usr/include/p{n}/{i}.h": f"int f{n}_{i}();\n" * 200 for i in range(10)}
            folders = dict.fromkeys(["usr", "usr/include", f"usr/include/p{n}"])
            tiny.add(f"p{n}", folders | files, compression=".xz")
        tiny.add("app", {}, Depends=", ".join(f"p{n}" for n in range(count)))
        tiny.add("compiler", {}, arch="amd64")
        tiny.publish()
        flags = ["--release", tiny.release]
        row = _compare(f"{count} small packages", flags, Store(tiny.store), scratch)
    remove(tiny.store)
    return row


def run(scratch):
    for release in ("debian-12", "debian-11"):
        yield _compare(release, ["--release", release], Store.default(), scratch)
    for count in (200, 2000):
        yield _small_packages(count, scratch)
