"""`xjetson sysroot` against a small signed archive."""

import json
import shutil
from pathlib import Path

import pytest
from support.archive import make_deb, publish, serve
from support.cli import refusal
from support.tiny import LIB, signer, snapshot


def test_a_fetch_takes_dependencies_and_leaves_out_documents(tiny):
    tree = tiny.fetch()
    assert tiny.is_right(tree)
    assert not (tree / "usr/share/doc/app").exists()
    assert not (tree / "usr/share/spare").exists()
    assert not (tree / "usr/share/compiler").exists()
    assert (tree / LIB / "big").readlink() == Path("big.dat")


def test_a_repeated_fetch_sends_no_request(tiny):
    tree = tiny.fetch()
    tiny.server.requests.clear()
    assert tiny.fetch() == tiny.fetch("--target", "TX2") == tree
    assert tiny.server.requests == []


def test_a_second_sysroot_costs_only_its_own_packages(tiny):
    first = tiny.fetch()
    tiny.server.requests.clear()
    second = tiny.fetch("--with", " Spare:arm64 ")
    assert [path for path, _ in tiny.requests_for(".deb")] == ["/pool/spare_1.0_all.deb"]
    assert (second / "usr/share/spare/version").is_file()
    assert (first / LIB / "big.dat").samefile(second / LIB / "big.dat")


def test_a_local_package_comes_with_its_dependencies(tiny):
    deb = make_deb(tiny.folder / "my debs", "mine", Depends="debconf, missing | spare (>= 1)")
    tree = tiny.fetch("--with", deb)
    assert (tree / "usr/share/mine/version").is_file()
    assert (tree / "usr/share/spare/version").is_file()


def test_a_lock_gives_the_same_tree_in_another_store_after_the_archive_moves_on(tiny):
    lock = tiny.folder / "project" / "xjetson.lock"
    first = tiny.fetch("--lock", lock, "--with", "spare")
    assert "127.0.0.1" not in lock.read_text()
    tiny.debs["newer"] = make_deb(tiny.archive / "pool", "big", version="2.0")
    tiny.publish()
    lock.write_bytes(b"\xef\xbb\xbf" + lock.read_bytes().replace(b"\n", b"\r\n"))
    tiny.store = tiny.folder / "other"
    assert snapshot(tiny.fetch("--lock", lock)) == snapshot(first)
    updated = tiny.fetch("--lock", lock, "--update")
    assert (updated / "usr/share/big/version").read_text() == "2.0"
    assert json.loads(lock.read_text())["extras"] == ["spare"]


def test_a_locked_package_that_left_the_archive_is_named(tiny):
    lock = tiny.folder / "xjetson.lock"
    tiny.fetch("--lock", lock)
    before = lock.read_bytes()
    tiny.add("big", version="2.0")
    tiny.publish()
    tiny.store = tiny.folder / "other"
    assert "big 1.0 is no longer in the archive" in tiny.refusal("--lock", lock)
    assert lock.read_bytes() == before


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: "<html>", "is not a lock"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "Upgrade xjetson"),
        (lambda text: text.replace('"tiny"', '"4.3"', 1), "is for the release 4.3"),
        (lambda text: text.replace('"pool/', '"../'), "leads out of the tree"),
    ],
)
def test_a_bad_lock_is_refused(tiny, change, words):
    lock = tiny.folder / "xjetson.lock"
    tiny.fetch("--lock", lock, "--download-only")
    lock.write_text(change(lock.read_text()))
    assert words in tiny.refusal("--lock", lock, code=2)


def test_download_only_then_offline(tiny):
    assert "--offline" in tiny.refusal("--offline")
    tiny.fetch("--download-only")
    assert not list(tiny.store.glob("packages/[!.]*"))
    tiny.server.requests.clear()
    assert tiny.is_right(tiny.fetch("--offline"))
    assert "spare_1.0_all.deb is not in the store" in tiny.refusal("--offline", "--with", "spare")
    assert tiny.server.requests == []


def test_a_wrong_checksum_is_one_clear_error(tiny):
    data = bytearray(tiny.debs["big"].read_bytes())
    data[5000] ^= 1
    tiny.debs["big"].write_bytes(data)
    assert "big_1.0_arm64.deb has the wrong checksum" in tiny.refusal()
    assert not list(tiny.store.glob("sysroots/[!.]*"))


def test_an_altered_index_has_a_bad_signature(tiny):
    signed = tiny.archive / "dists/one/InRelease"
    signed.write_text(signed.read_text().replace("stable", "stabel"))
    assert "has a bad signature" in tiny.refusal()
    assert tiny.requests_for(".deb") == []


def test_a_key_that_is_not_pinned_counts_only_when_the_user_trusts_it(tiny):
    tiny.signer = signer("stranger")
    tiny.publish()
    shutil.copy(tiny.signer.public, tiny.archive / "key.asc")
    assert f"unknown key {tiny.signer.fingerprint}" in tiny.refusal()
    assert tiny.is_right(tiny.fetch("--trust-key", tiny.signer.public))


def test_a_well_signed_index_of_another_suite_is_refused(tiny):
    tiny.publish(Codename="two")
    assert "is that of two" in tiny.refusal()


def test_an_optional_group_may_lack_its_package_or_its_repository(tiny):
    more = """
        gone = { repositories = ["main"], names = ["gone", "spare"], optional = true }
        far = { repositories = ["far"], names = ["far"], optional = true }
        [repositories.far]
        archive = "tiny"
        suite = "two"
    """
    tiny.release.write_text(tiny.release.read_text() + more)
    assert (tiny.fetch() / "usr/share/spare").is_dir()


def test_a_mirror_replaces_the_publishers_server(tiny):
    copy = shutil.copytree(tiny.archive, tiny.folder / "a mirror")
    with serve(copy) as mirror:
        for number, form in enumerate([f"{mirror.url}/", f"Tiny={mirror.url}", f"main={copy}"]):
            tiny.store = tiny.folder / f"store{number}"
            assert tiny.is_right(tiny.fetch("--mirror", form))
    assert tiny.server.requests == []
    assert "no archive 'nope'" in tiny.refusal("--mirror", f"nope={mirror.url}", code=2)


def test_a_proxy_is_used_and_a_password_is_not_shown(tiny):
    with serve(tiny.archive) as proxy:
        assert tiny.is_right(tiny.fetch(env={"http_proxy": proxy.url, "no_proxy": ""}))
    assert tiny.server.requests == [] != proxy.requests
    wrong = tiny.server.url.replace("//", "//me:secret@") + "/nowhere"
    message = tiny.refusal("--update", "--mirror", wrong)
    assert "404" in message and "secret" not in message


def test_a_flat_repository_with_a_listed_form_that_is_missing(tiny):
    tiny.release.write_text(tiny.release.read_text().replace('suite = "one"', ""))
    publish(tiny.archive, "", tiny.debs.values(), tiny.signer, listed=(".xz", ".gz"))
    (tiny.archive / "Packages.xz").unlink()
    assert tiny.is_right(tiny.fetch())


def test_bad_extras(tiny):
    assert "Did you mean spare?" in tiny.refusal("--with", "sparee", code=2)
    assert "Its versions are 1.0" in tiny.refusal("--with", "spare=2", code=2)
    assert "is for amd64" in tiny.refusal("--with", tiny.debs["compiler"], code=2)
    (page := tiny.folder / "page.deb").write_text("<html>")
    assert "page.deb is damaged" in tiny.refusal("--with", page, code=2)


def test_list_path_and_remove(tiny):
    plain, more = tiny.fetch(), tiny.fetch("--with", "spare")
    listing = json.loads(tiny.xjetson("sysroot", "list", "--json").stdout)["sysroots"]
    assert [(row["path"], row["extras"]) for row in listing] == [
        (str(plain), []),
        (str(more), ["spare"]),
    ]
    assert tiny.xjetson("sysroot", "path", "--release", tiny.release).stdout == f"{plain}\n"
    env = {"XJETSON_HOME": tiny.store}
    assert "Several sysroots" in refusal("sysroot", "path", env=env)
    assert "No sysroot is named" in refusal("sysroot", "remove", env=env)
    tiny.xjetson("sysroot", "remove", listing[1]["id"][:6])
    assert not more.exists() and tiny.is_right(plain)
    assert len(list(tiny.store.glob("packages/[!.]*"))) == 3
    assert tiny.xjetson("sysroot", "path").stdout == f"{plain}\n"


def test_the_projects_file_names_release_extras_and_lock(tiny):
    text = 'target = "tx2"\r\nrelease = "tiny.toml"\r\nwith = ["spare"]\r\nlock = "x.lock"\r\n'
    (tiny.folder / "xjetson.toml").write_text(text, encoding="utf-8-sig")
    result = tiny.xjetson("sysroot", "fetch", cwd=tiny.archive)
    assert "tx2" in result.stderr
    assert Path(result.stdout.strip(), "usr/share/spare").is_dir()
    assert (tiny.folder / "x.lock").is_file()


@pytest.mark.parametrize(
    ("line", "remedy"),
    [("jetpack = 4.10", "in quotes"), ('with = "zlib1g"', "as a list"), ('Target = ""', "no such")],
)
def test_a_slip_in_the_projects_file_gets_its_remedy(tmp_path, line, remedy):
    (tmp_path / "xjetson.toml").write_text(line)
    assert remedy in refusal("sysroot", "fetch", "--offline", cwd=tmp_path)
