import itertools
import os
import random
from contextlib import suppress

from support.archive import Link
from support.tiny import LIB

from xjetson.errors import XjetsonError
from xjetson.sysroot.layout import compose, final, materialize
from xjetson.sysroot.manifest import FOLDER, Node, changes, file_node, link

FILE = Node("file", "blob")


def test_a_folder_and_a_link_at_one_path_merge_in_any_order():
    items = [
        ("cuda/include", link("targets/arm/include")),
        ("cuda/include", FOLDER),
        ("cuda/include/a.h", FILE),
        ("cuda/targets/arm/include/b.h", FILE),
    ]
    for order in itertools.permutations(items):
        nodes = compose(order)
        assert nodes["cuda/include"] == link("targets/arm/include")
        assert nodes["cuda/targets/arm/include/a.h"] == final(nodes, "cuda/include/b.h") == FILE


def test_lib_is_merged_into_usr():
    nodes = compose(
        [
            ("bin/touch", FILE),
            ("usr/bin/touch", link("/bin/touch")),
            ("lib/libm.so.6", FILE),
            ("usr/lib/libm.so", link("/lib/libm.so.6")),
            ("lib/up", link("../usr/bin/touch")),
        ]
    )
    assert nodes["usr/bin/touch"] == FILE
    assert nodes["usr/lib/libm.so"] == link("libm.so.6")
    assert nodes["usr/lib/up"] == link("../bin/touch")


def test_whatever_the_packages_say_nothing_leaves_the_tree(tmp_path):
    (tmp_path / "blob").touch()
    os.utime(tmp_path / "blob", (0, 0))
    file, chance, made = file_node(tmp_path / "blob", "blob"), random.Random(3), 0

    def path(words):
        return "/".join(chance.choices(words, k=chance.randint(1, 3)))

    for number in range(200):
        targets = (chance.choice(["", "/"]) + path(["a", "b", "lib", ".."]) for _ in range(4))
        nodes = [file, file, FOLDER, *map(link, targets)]
        with suppress(XjetsonError):
            layout = compose([(path(["a", "b", "lib", "usr"]), node) for node in nodes])
            materialize(layout, tmp_path, tree := tmp_path / str(number))
            made += 1
            assert list(changes(tree, layout)) == []
            for name in layout:
                assert f"{os.path.realpath(tree / name)}/".startswith(f"{tree}/")
    assert made > 100
    assert len(os.listdir(tmp_path)) == made + 1


def test_the_links_of_maintainer_scripts_are_made_without_running_them(tiny):
    script = "#!/bin/sh\ntouch ran\nupdate-alternatives --install /usr/lib/libblas.so b {} {}\n"
    files = {
        "usr/include/aarch64-linux-gnu/cudnn_version_v8.h": "8",
        f"{LIB}/libcudnn.so.8.2.1": "cudnn",
        f"{LIB}/libgone.so": Link("libgone.so.1"),
        "usr/lib/slow": "slow",
    }
    tiny.add("big", files, Depends="spare", postinst=script.format("/usr/lib/slow", 9))
    tiny.add("spare", {"usr/lib/fast": "fast"}, postinst=script.format("/usr/lib/fast", 100))
    tiny.publish()
    result = tiny.xjetson("sysroot", "fetch", "--release", tiny.release, cwd=tiny.folder)
    tree = tiny.fetch()
    assert (tree / "usr/include/cudnn_version.h").read_text() == "8"
    assert (tree / LIB / "libcudnn.so").read_text() == "cudnn"
    assert (tree / "usr/lib/libblas.so").read_text() == "fast"
    assert "libgone.so" in result.stderr
    assert not list(tiny.folder.rglob("ran"))
