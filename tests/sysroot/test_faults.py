"""Each fault ends in a right sysroot or a clear error, and a rerun finishes the job."""

import os
import random
import shlex
import signal
import subprocess
import threading
import time

import pytest
from support.archive import Link
from support.cli import COMMAND
from support.tiny import BIG, LIB, snapshot


def on_big(tiny, answer, times=1000):
    """Answer the first requests for the big package in another way."""
    tiny.server.fault = lambda handler: (
        "/big_" in handler.path and len(tiny.requests_for("/big_")) <= times and answer(handler)
    )


def test_cut_connections_are_resumed(tiny):
    on_big(tiny, lambda handler: handler.send_file(cut_after=250_000))
    assert tiny.is_right(tiny.fetch())
    ranges = [span for _, span in tiny.requests_for("/big_")]
    assert ranges == [None, "bytes=250000-", "bytes=500000-"]


def test_a_server_that_ignores_ranges(tiny):
    def answer(handler):
        return handler.send_file(False, None if "Range" in handler.headers else 250_000)

    on_big(tiny, answer)
    assert tiny.is_right(tiny.fetch())
    assert len(tiny.requests_for("/big_")) == 2


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_is_asked_again_when_it_says(tiny, status):
    times = []
    on_big(tiny, lambda h: times.append(time.monotonic()) or h.reply(status, Retry_After=1), 2)
    assert tiny.is_right(tiny.fetch())
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize("status", [404, 503])
def test_a_lasting_failure_is_named_and_a_rerun_finishes(tiny, status):
    on_big(tiny, lambda handler: handler.reply(status))
    assert f"HTTP {status}" in tiny.refusal()
    tiny.server.fault = None
    assert tiny.is_right(tiny.fetch())


@pytest.mark.parametrize("moment", ["Packages", "/app_"])
def test_the_archive_changes_in_mid_fetch(tiny, moment):
    lock = threading.Lock()

    def change(handler):
        with lock:
            if moment in handler.path and "1.0" in tiny.debs["app"].name:
                tiny.add("app", version="2.0", Depends="big")
                tiny.publish()

    tiny.server.fault = change
    assert (tiny.fetch() / "usr/share/app/version").read_text() == "2.0"


def test_a_full_disk(tiny):
    fetch = shlex.join([*COMMAND, "sysroot", "fetch", "--release", str(tiny.release)])
    script = f"""
        mount -t tmpfs -o size=9m none "$XJETSON_HOME"
        fallocate --length 8300k "$XJETSON_HOME/filler"
        {fetch}; echo "first: $?"
        rm "$XJETSON_HOME/filler" && cmp "$({fetch})/{LIB}/big" -
    """
    tiny.store.mkdir()
    if subprocess.run(["unshare", "-Urm", "true"]).returncode:
        pytest.skip("no user namespaces")
    env = {**os.environ, "XJETSON_HOME": str(tiny.store)}
    command = ["unshare", "-Urm", "sh", "-c", script]
    result = subprocess.run(command, env=env, input=BIG, capture_output=True)
    assert (result.returncode, result.stdout) == (0, b"first: 1\n"), result.stderr
    assert b"error: No space left on device" in result.stderr
    assert b"xjetson cache prune" in result.stderr and b"Traceback" not in result.stderr


def many_packages(tiny):
    for n in range(30):
        tiny.add(f"p{n}", {f"usr/include/p{n}/{i}.h": f"{n} {i}" for i in range(100)})
    tiny.add("spare", Depends=", ".join(f"p{n}" for n in range(30)))
    tiny.publish()


def test_a_kill_at_any_moment(tiny):
    many_packages(tiny)
    expected = snapshot(tiny.fetch("--with", "spare"))
    tiny.store, chance = tiny.folder / "killed", random.Random(7)

    def count(kind):
        return len(list(tiny.store.glob(kind)))

    moments = [("downloads/*", 2), ("locks/*", 1), ("packages/*", 4), ("packages/*", 20)]
    for pattern, number in [*moments, ("tmp/sysroots-*/tree/usr", 1)]:
        with tiny.start("--with", "spare") as child:
            while count(pattern) < number and child.poll() is None:
                time.sleep(0.002)
            time.sleep(chance.random() / 200)
            child.kill()
        for tree in tiny.store.glob("sysroots/*/tree"):
            assert snapshot(tree) == expected
    assert snapshot(tiny.fetch("--with", "spare")) == expected
    tiny.xjetson("sysroot", "verify")


def test_ctrl_c_keeps_what_has_arrived(tiny):
    on_big(tiny, lambda handler: handler.send_file(cut_after=1000))
    with tiny.start() as child:
        while len(tiny.requests_for("/big_")) < 2:
            time.sleep(0.01)
        child.send_signal(signal.SIGINT)
        assert "Traceback" not in child.communicate(timeout=30)[1]
    assert child.returncode == 130
    tiny.server.fault = None
    assert tiny.is_right(tiny.fetch())
    assert tiny.requests_for("/big_")[-1][1].startswith("bytes=")


def test_two_fetches_at_once(tiny):
    many_packages(tiny)
    children = [tiny.start("--with", "spare"), tiny.start("--with", "spare"), tiny.start()]
    outputs = [child.communicate() for child in children]
    assert [child.returncode for child in children] == [0, 0, 0], outputs
    assert outputs[0][0] == outputs[1][0]
    assert len(tiny.requests_for("/big_")) == 1
    tiny.xjetson("sysroot", "verify")


def flip_a_bit(path):
    status, data = path.stat(), bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


DAMAGE = {
    "a changed file": lambda tree: (tree / LIB / "big.dat").write_text("x"),
    "a missing file": lambda tree: (tree / LIB / "big.dat").unlink(),
    "an added file": lambda tree: (tree / LIB / "big.new").touch(),
    "a changed link": lambda tree: (tree / LIB / "big").unlink() or (tree / LIB / "big").mkdir(),
    "a changed mode": lambda tree: (tree / LIB / "big.dat").chmod(0o777),
    "a cut manifest": lambda tree: (tree.parent / "manifest.json").write_text('{"usr'),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_fetch_mends(tiny, damage):
    tree = tiny.fetch()
    expected = snapshot(tree)
    DAMAGE[damage](tree)
    assert snapshot(tiny.fetch("--offline")) == expected
    tiny.xjetson("sysroot", "verify")


def test_verify_finds_a_flipped_bit_and_fetch_mends_it_though_the_download_is_damaged_too(tiny):
    tree = tiny.fetch()
    flip_a_bit(tree / LIB / "big.dat")
    flip_a_bit(max((tiny.store / "downloads").iterdir(), key=lambda path: path.stat().st_size))
    assert f"{LIB}/big.dat" in tiny.xjetson("sysroot", "verify", code=1).stdout
    next((tiny.store / "locks").iterdir()).write_text("{")
    assert tiny.is_right(tiny.fetch())
    assert "intact" in tiny.xjetson("sysroot", "verify").stdout


@pytest.mark.parametrize(
    "files",
    [{"../escaped": "x"}, {"usr/../../escaped": "x"}, {"x": Link("../escaped", hard=True)}],
)
def test_members_that_would_land_outside_are_refused(tiny, files):
    tiny.add("big", files)
    tiny.publish()
    assert "would land outside the tree" in tiny.refusal()
    assert not list(tiny.folder.rglob("escaped"))


def test_no_link_leads_out_of_the_tree(tiny):
    (outside := tiny.folder / "outside").mkdir()
    tiny.add("big", {"a": Link(str(outside)), "a/x": "x", "b": Link("../../../.."), "b/y": "y"})
    tiny.publish()
    tree = tiny.fetch()
    assert not list(outside.iterdir())
    assert (tree / "a/x").resolve().is_relative_to(tree)
    assert (tree / "b/y").resolve() == tree / "y"
