"""Large inputs that tests download or build once and keep between runs."""

import fcntl
import os
import shutil
from pathlib import Path

from platformdirs import user_cache_path

FOLDER = Path(os.environ.get("XJETSON_TEST_CACHE") or user_cache_path("xjetson-tests"))


def cached(name, make):
    """The folder `name`, which `make(folder)` fills in place the first time."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    folder, done = FOLDER / name, FOLDER / f"{name}.done"
    with (FOLDER / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (done.exists() and folder.exists()):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            done.touch()
    return folder
