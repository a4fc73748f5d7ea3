"""Exporting a toolchain, against copying the root that it comes from."""

import shutil

from measure import XJETSON, Row, timed
from support.roots import DEBIAN_12, real_root


def run(scratch):
    tree = real_root("xavier-nx", "debian-12").toolchain.tree
    export = [*XJETSON, "toolchain", *DEBIAN_12, "-o", scratch / "export"]
    copy = timed(["cp", "-a", tree, scratch / "copy"])
    shutil.rmtree(scratch / "copy")
    yield Row("export a toolchain", timed(export), "cp -a of the root", copy)
    yield Row("export it again", timed(export, repeat=2), "cp -a of the root", copy)
