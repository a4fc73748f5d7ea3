import platform

import pytest

from xjetson.apt.index import Origin
from xjetson.apt.mirrors import Mirrors, host_mirrors
from xjetson.catalog.packages import Archive
from xjetson.errors import UsageError

ARCHIVES = {"jetson": Archive(url="https://publisher.invalid/jetson", fingerprints=())}


def urls(*mirrors):
    return Mirrors(mirrors, ARCHIVES, {}).urls(Origin("jetson", "common"), "pool/a+b.deb")


def test_a_mirror_leaves_the_publisher_out():
    assert urls() == ["https://publisher.invalid/jetson/common/pool/a%2Bb.deb"]
    assert urls(" HTTP://m/jetson/ ") == ["http://m/jetson/common/pool/a%2Bb.deb"]
    assert urls("http://other", "jetson=http://m") == ["http://m/common/pool/a%2Bb.deb"]
    assert [url.partition("/common")[0] for url in urls("http://m")] == [
        "http://m/jetson",
        "http://m",
        "http://m/publisher.invalid/jetson",
    ]


@pytest.mark.parametrize("text", ["", "mirror.example.org/jetson", "ftp://m", "jetson="])
def test_what_is_no_address_is_refused(text):
    with pytest.raises(UsageError, match="neither an address nor a folder"):
        urls(text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "sources.list",
            "# deb http://old/debian {0} main\ndeb [a=b] http://near/debian/ {0} main",
        ),
        (
            "sources.list.d/a.list",
            "deb http://v/debian {0} stable\ndeb http://near/debian {0} main",
        ),
        ("sources.list.d/a.sources", "URIs: http://near/debian\nSuites: {0} x\nComponents: main\n"),
    ],
)
def test_the_hosts_own_mirror_is_found(tmp_path, name, text):
    host = platform.freedesktop_os_release()
    (tmp_path / "sources.list.d").mkdir()
    (tmp_path / name).write_text(text.format(host.get("VERSION_CODENAME", "")))
    archive = Archive(url="https://far.invalid/debian", fingerprints=(), host_sources=host["ID"])
    assert host_mirrors(archive, tmp_path) == ["http://near/debian"]
    assert host_mirrors(archive.model_copy(update={"host_sources": "other"}), tmp_path) == []
