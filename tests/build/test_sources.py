import io
import os
import tarfile
import zipfile

import pytest
from support.projects import write_files

from xjetson.build import sources
from xjetson.build.sources import tree_digest, update_copy
from xjetson.errors import UsageError


def names(folder):
    return sorted(str(p.relative_to(folder)) for p in folder.rglob("*") if not p.is_dir())


def test_what_host_builds_left_is_not_copied(tmp_path):
    kept = ["build/build.py", "cpp/CMakeCache.txt", "cpp/CMakeLists.txt", "setup.py"]
    left = [
        "build/lib/old.py",
        "build/temp.linux-x86_64-3.11/a.o",
        "pkg/a.cpython-311-x86_64-linux-gnu.so",
        "dist/a-1-py3-none-any.whl",
        ".venv/pyvenv.cfg",
        "out/CMakeCache.txt",
    ]
    source = write_files(tmp_path / "source", dict.fromkeys([*kept, *left], ""))
    update_copy(source, source / "store" / "copy")
    assert names(source / "store" / "copy") == kept


def test_a_second_copy_undoes_the_build_and_follows_edits(tmp_path):
    source = write_files(tmp_path / "source", {"same": "1", "edited": "1", "gone": "1"})
    for name in ("same", "edited"):
        os.utime(source / name, (1, 1))
    update_copy(source, copy := tmp_path / "copy")
    before = tree_digest(copy)
    write_files(copy, {"made/by/build": ""})
    update_copy(source, copy)
    assert tree_digest(copy) == before

    (source / "gone").unlink()
    (source / "edited").write_text("2")
    os.utime(source / "edited", (1, 1))
    update_copy(source, copy)
    assert names(copy) == ["edited", "same"]
    assert (copy / "edited").read_text() == "2"
    assert (copy / "same").stat().st_mtime == 1 < (copy / "edited").stat().st_mtime
    assert tree_digest(copy) != before


def test_links_lead_nowhere_outside_the_copy(tmp_path):
    source = write_files(tmp_path / "source", {"file": "in"})
    write_files(tmp_path / "shared", {"header.h": "out"})
    (source / "absolute").symlink_to(source / "file")
    (source / "include").symlink_to("../shared")
    (tmp_path / "shared" / "loop").symlink_to(".")
    update_copy(source, copy := tmp_path / "copy")
    assert os.readlink(copy / "absolute") == "file"
    assert not (copy / "include").is_symlink()
    assert (copy / "include" / "header.h").read_text() == "out"


def test_archives_lose_their_top_folder_and_keep_programs_runnable(tmp_path):
    source = write_files(tmp_path / "source", {"run": "", "a/b": ""})
    (source / "run").chmod(0o755)
    with tarfile.open(tmp_path / "a.tar.xz", "w:xz") as tar:
        tar.add(source, "top")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in names(source):
            archive.write(source / name, f"top/{name}")
    for name in ("a.tar.xz", "a.zip"):
        update_copy(tmp_path / name, copy := tmp_path / f"{name}.copy")
        assert tree_digest(copy) == tree_digest(source)


def test_bad_archives_are_refused(tmp_path, monkeypatch):
    def archive(name, member, data):
        with tarfile.open(tmp_path / name, "w:gz") as tar:
            info = tarfile.TarInfo(member)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
        return tmp_path / name

    cut = archive("cut.tar.gz", "file", os.urandom(100_000))
    cut.write_bytes(cut.read_bytes()[:50_000])
    (tmp_path / "page.tar.gz").write_text("<html>")
    for path in (cut, tmp_path / "page.tar.gz", archive("out.tar.gz", "../../outside", b"")):
        with pytest.raises(UsageError, match="not a sound"):
            update_copy(path, tmp_path / "copy")
    assert not (tmp_path / "outside").exists()
    monkeypatch.setattr(sources, "MAX_UNPACKED_BYTES", 10)
    with pytest.raises(UsageError, match="more than the limit"):
        update_copy(archive("large.tar.gz", "file", bytes(11)), tmp_path / "copy")
