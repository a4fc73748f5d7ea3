"""What stands between a build and the compilers: the boards' SM, and ccache."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from xjetson.build.recipe.resources import affordable_jobs
from xjetson.build.request import Request
from xjetson.catalog.targets import TRIPLE, Target
from xjetson.errors import UsageError
from xjetson.root import PATH, Root, View
from xjetson.toolchain import flags

INSIDE = Path(__file__).parent / "inside"
GB_PER_JOB = 1.5

_REMOTE = re.compile(
    r"(http|redis)://([^/@\s#?\[\]]*@)?([\w.-]+|\[[0-9a-f:]+\])(:\d+)?(/[^@\s]*)?|file:///.*"
)
_WRAPPERS = "/xjetson/compilers"
_CACHE = "/xjetson/ccache"
_REMOTE_FOLDER = "/xjetson/remote-cache"
_NAMES = ("cc", "c++", "gcc", "g++", f"{TRIPLE}-gcc", f"{TRIPLE}-g++")
_JOB_COUNTS = (
    "MAX_JOBS",
    "CMAKE_BUILD_PARALLEL_LEVEL",
    "NPY_NUM_BUILD_JOBS",
    "CUPY_NUM_BUILD_JOBS",
    "GRPC_PYTHON_BUILD_EXT_COMPILER_JOBS",
)


def cuda_environment(target: Target) -> dict[str, str]:
    """Where CUDA is and which GPUs to compile for, in the words of each build system."""
    return {
        **dict.fromkeys(("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"), flags.CUDA_HOME),
        "CUDACXX": f"{flags.CUDA_HOME}/bin/nvcc",
        "CUDAARCHS": flags.cmake_architectures(target),
        "TORCH_CUDA_ARCH_LIST": flags.torch_architectures(target),
        "FORCE_CUDA": "1",
        "CUPY_NVCC_GENERATE_CODE": ";".join(f"arch=compute_{s},code=sm_{s}" for s in target.sms),
        "TCNN_CUDA_ARCHITECTURES": ",".join(map(str, target.sms)),
        "XJETSON_CAPABILITY": target.capabilities[0],
        "XJETSON_NVCC_FLAGS": " ".join(flags.nvcc_flags(target)),
        "XJETSON_CPU_FLAGS": " ".join(flags.cpu_flags(target)),
    }


def check_remote_cache(url: str | None) -> None:
    if url and not _REMOTE.fullmatch(url):
        # The address is not repeated: in a malformed one, the password could be anywhere.
        raise UsageError(
            "The address given to --remote-cache is not one that ccache can use.",
            "Write it as http://HOST:PORT, redis://HOST:PORT or file:///FOLDER, and "
            "percent-encode any special character of a password.",
        )


@contextmanager
def compilers(root: Root, request: Request, view: View) -> Iterator[View]:
    """`view` with the wrappers and the compile cache, and the user's variables and network."""
    target = root.target
    with root.store.scratch() as folder:
        for name, script in (*((name, "gcc.sh") for name in _NAMES), ("nvcc", "nvcc.sh")):
            shutil.copyfile(INSIDE / script, folder / name)
            (folder / name).chmod(0o755)
        # Projects find CUDA from where nvcc lies, so its wrapper must not be on PATH elsewhere.
        nvcc = (folder / "nvcc").rename(folder / "nvcc.sh")
        mounts = {
            **view.mounts,
            _WRAPPERS: folder,
            _CACHE: root.store.cache("ccache"),
            f"{flags.CUDA_HOME}/bin/nvcc": nvcc,
        }
        identity = "-".join([root.lock.id, *(board.soc.name for board in target.boards)])
        settings = {"cache_dir": _CACHE, "compiler_check": f"string:{identity}"}
        settings["hash_dir"] = "false"  # Some backends build in a folder of a random name.
        settings["sloppiness"] = "include_file_ctime"  # Linking another root touches the headers.
        remote = urlsplit(
            usable[0] if (usable := _REMOTE.fullmatch(request.remote_cache or "")) else ""
        )
        if not request.cache:
            settings["disable"] = "true"
        elif remote.scheme == "file":
            mounts[_REMOTE_FOLDER] = Path(unquote(remote.path))
            mounts[_REMOTE_FOLDER].mkdir(parents=True, exist_ok=True)
            settings["remote_storage"] = f"file://{_REMOTE_FOLDER}"
        elif remote.scheme:
            # With Bazel's layout, one server serves both kinds of build.
            layout = "|layout=bazel" if remote.scheme == "http" else ""
            url = remote.geturl().replace("$", "%24").replace("|", "%7C")
            settings["remote_storage"] = f"{url}{layout}|connect-timeout=1000"
        # A file, unlike a variable, shows in no process list and in no log of the environment.
        (folder / "ccache.conf").touch(0o600)
        (folder / "ccache.conf").write_text("".join(f"{k} = {v}\n" for k, v in settings.items()))
        env = {
            **cuda_environment(target),
            **dict.fromkeys(_JOB_COUNTS, str(request.jobs or affordable_jobs(GB_PER_JOB))),
            "CCACHE_CONFIGPATH": f"{_WRAPPERS}/ccache.conf",
            **view.env,
            "PATH": f"{_WRAPPERS}:{view.env.get('PATH', PATH)}",
            **request.env,
        }
        needs_network = request.cache and remote.scheme in ("http", "redis")
        network = view.network or request.network or needs_network
        yield replace(view, mounts=mounts, env=env, network=network)
