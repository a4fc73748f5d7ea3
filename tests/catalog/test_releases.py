"""The shipped releases hang together, and a user's file of the same form is checked."""

import csv
from fnmatch import fnmatchcase

import pytest
from support.cli import shared

from xjetson.catalog import boards, find_release, jetpacks, load_release, make_target, releases
from xjetson.catalog.releases import release_files
from xjetson.errors import UsageError


def targets(release):
    return [make_target([boards()[name]], release) for name in release.boards]


def installers(target):
    soc = target.board.soc.name
    return [item for item in target.release.installers.values() if soc in (item.socs or [soc])]


@pytest.mark.parametrize("name", releases())
def test_every_reference_leads_somewhere(name):
    release = releases()[name]
    assert load_release(release_files()[name]) == release
    for group in release.groups.values():
        assert group.repositories or release.installers
    assert release.pythons[release.versions.python] in release.packaged_pythons


def test_every_jetpack_has_the_whole_stack():
    for release in jetpacks():
        assert {"cuda", "cudnn", "tensorrt", "nvcc", "compilers"} <= set(release.groups)
        assert release.sonames["cudnn"] == release.versions.cudnn.split(".")[0]
        assert release.sonames["cudart"].split(".")[0] == release.versions.cuda.split(".")[0]
        assert ("nvonnxparser" in release.sonames) == (release.name >= "4.2"), release.name
        for target in targets(release):
            tarballs = [item for item in installers(target) if item.member]
            assert len(tarballs) + ("driver" in release.groups) == 1, str(target)


def test_the_l4t_glob_matches_a_jetpacks_own_versions_and_no_other():
    every = {version for release in jetpacks() for version in release.l4t}
    for release in jetpacks():
        glob = targets(release)[0].variables["l4t"]
        assert {version for version in every if fnmatchcase(version, glob)} == set(release.l4t)


def test_versions_never_go_back_from_one_jetpack_to_the_next():
    for field in ("cuda", "ptx", "cudnn", "tensorrt", "gcc", "glibc", "glibcxx", "python", "pip"):
        series = [tuple(map(int, getattr(r.versions, field).split("."))) for r in jetpacks()]
        assert series == sorted(series), field


def test_the_installers_are_those_of_nvidias_manifests():
    with shared("jetpack-index", "installer-files.csv").open() as file:
        rows = list(csv.DictReader(file))
    addresses = {row["url"].partition("://")[2]: row["sha256"] for row in rows}
    listed = [release for release in jetpacks() if release.installers]
    listed = [release for release in listed if release.name in {row["jetpack"] for row in rows}]
    assert len(listed) == 8
    for release in listed:
        files = [(r["url"].rpartition("/")[2], r) for r in rows if r["jetpack"] == release.name]
        for target in targets(release):
            for item in installers(target):
                glob, where = (t.format_map(target.variables) for t in (item.file, item.where))
                hashes = [row["sha256"] for name, row in files if fnmatchcase(name, glob)]
                if item.member and release.name in ("3.1", "3.2.1"):
                    continue  # Their drivers are not in the list.
                assert hashes, (release.name, glob)
                assert item.sha256 in (None, *hashes)
                if where.startswith("https://"):
                    assert item.sha256 in (None, addresses[where.partition("://")[2]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('boards = ["pi"]', "boards: Value error, name one or more of nano"),
        ("boards = []", "boards: Value error"),
        ('versions.python = "3"', "versions.python"),
        ('version.cuda = "10.0"', "version: Extra inputs"),
        ('sonames.cudnn = "{nothing}"', "{nothing}"),
        ('groups.cuda.names = ["cuda-{vesion}"]', "{vesion}"),
        ('groups.cuda.repositories = ["commons"]', "commons"),
        ('repositories.soc.archive = "nvidia"', "nvidia"),
        ("boards = [", "not valid TOML"),
    ],
)
def test_a_fault_in_a_users_file_is_named(tmp_path, text, message):
    file = tmp_path / "mine.toml"
    file.write_text(f'extends = "releases/4.3"\n{text}\n')
    with pytest.raises(UsageError) as caught:
        find_release(str(file))
    assert str(file) in caught.value.cause
    assert message in caught.value.cause


def test_a_file_that_extends_itself_is_refused_at_once(tmp_path):
    file = tmp_path / "loop.toml"
    file.write_text('extends = ["loop.toml", "loop.toml", "loop.toml"]')
    with pytest.raises(UsageError, match="extends itself"):
        find_release(str(file))
