"""A login that lands in a real root with the identity files of a Xavier NX on JetPack 5.1.2.

Run as `python -m support.emulated_board FOLDER COMMAND`; FOLDER/home is the board's home folder.
"""

import os
import sys
from pathlib import Path

from support.roots import default_store, real_root
from xjetson.root import View

HOME = "/home/jetson"
IDENTITY = {
    "/etc/nv_tegra_release": "# R35 (release), REVISION: 4.1, GCID: 33958178, BOARD: t186ref, "
    "EABI: aarch64, DATE: Tue Aug  1 19:57:35 UTC 2023\n",
    "/sys/firmware/devicetree/base/model": "NVIDIA Jetson Xavier NX Developer Kit\0",
    "/sys/firmware/devicetree/base/compatible": "nvidia,p3509-0000+p3668-0001\0nvidia,tegra194\0",
}


def root():
    """Debian 11 is nearly JetPack 5's twin. Like a board, it has no python3-venv."""
    return real_root("xavier-nx", "debian-11", "python3-pip")


def login(folder):
    """Make the board in `folder`, and return the command for `sshd`."""
    root()
    (folder / "home").mkdir()
    for path, text in IDENTITY.items():
        (folder / Path(path).name).write_text(text)
    env = [f"XJETSON_HOME={default_store().path}", f"PYTHONPATH={Path(__file__).parents[1]}"]
    return ["env", *env, f"PATH={os.environ['PATH']}", sys.executable, "-m", __name__, folder]


if __name__ == "__main__":
    folder, command = Path(sys.argv[1]), sys.argv[2]
    mounts = {HOME: folder / "home", **{path: folder / Path(path).name for path in IDENTITY}}
    sys.exit(root().attend(["sh", "-c", command], View(mounts, {"HOME": HOME}, cwd=HOME)))
