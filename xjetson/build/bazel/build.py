"""One `bazel build`, carried through missing downloads, killed compilers and lost servers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from xjetson.build.bazel import places
from xjetson.build.bazel.downloads import Downloads
from xjetson.build.bazel.flags import cache_options
from xjetson.build.bazel.output import NO_PROXY_HOST, Output
from xjetson.build.bazel.remote import Remote
from xjetson.build.log import Log
from xjetson.errors import XjetsonError
from xjetson.progress import Progress
from xjetson.root import Root, View
from xjetson.toolchain.bazel import Version

JOBS_FOR_A_CLUSTER = 64

_OUT_OF_MEMORY = (33, 137, -9)
"""The exit codes of a Bazel that ran out of memory itself."""
_SERVER_FAILED = (32, 34, 39)

# This holds even where the root has a network: under proot, or for a remote cache.
_PROXIES = {
    **dict.fromkeys(("http_proxy", "https_proxy"), f"http://{NO_PROXY_HOST}"),
    "no_proxy": "",
}
_NO_DOWNLOADS = _PROXIES | {name.upper(): value for name, value in _PROXIES.items()}


@dataclass
class BazelBuild:
    root: Root
    view: View
    """If it has the network, Bazel may download what xjetson cannot."""
    log: Log
    progress: Progress
    version: Version
    options: Sequence[str]
    """Those of xjetson and the recipe."""
    own_options: Sequence[str]
    """The user's, which come last and so win."""
    targets: Sequence[str]
    downloads: Downloads
    _unaided: bool = False

    def _run(self, options: Sequence[str], output: Output, servers: bool = False) -> int:
        argv = [places.LAUNCHER, "build", *self.options, *options, *self.own_options]
        view = replace(
            self.view,
            env={**self.view.env, **({} if self._unaided else _NO_DOWNLOADS)},
            network=self.view.network or servers,
        )
        return self.log.run(self.root, [*argv, "--", *self.targets], view, output.read)

    def _supply(self, output: Output) -> None:
        try:
            if not output.missing:
                raise XjetsonError(
                    f"A repository rule wants the network for itself; see {self.log.path}.",
                    "Replace that repository with --override NAME=DIR|ARCHIVE, or pass --network.",
                )
            self.downloads.fetch(output.missing)
        except XjetsonError:
            if self._unaided or not self.view.network or self.downloads.offline:
                raise
            self.progress.note("Leaving the other downloads to Bazel, as --network allows")
            self._unaided = True

    def fetch(self) -> None:
        """Analyse the build until every download is there. Nothing is compiled."""
        self.progress.note("Checking Bazel's downloads")
        while self._run(["--nobuild", "--keep_going"], output := Output()):
            if not (output.missing or output.blocked):
                raise self.log.failure("Bazel's analysis", self.root.target)
            self._supply(output)

    def compile(
        self, jobs: int, cluster_jobs: int | None, disk_cache: str, remote: Remote
    ) -> Output:
        """Build the targets.

        Bazel analyses all before it runs anything, so a missing download still stops it at once.
        """
        remote = remote.answering(self.progress)
        killed_alone = False
        while True:
            count = (cluster_jobs or JOBS_FOR_A_CLUSTER) if remote.executor else jobs
            options = [f"--jobs={count}", *cache_options(self.version, disk_cache, remote)]
            if remote.executor and self.version >= (0, 24):
                options.append(f"--local_cpu_resources={jobs}")
            with self.progress.task(f"Compiling, {count} at a time", 0, "actions") as task:
                code = self._run(options, output := Output(task), servers=bool(remote.urls))
            if code == 0:
                return output
            if output.missing or output.blocked:
                self._supply(output)
                self.fetch()
            elif remote.urls and code in _SERVER_FAILED:
                self.progress.note(
                    f"warning: the server failed; building without it: {output.error}"
                )
                remote = Remote()
            elif (output.killed or code in _OUT_OF_MEMORY) and not killed_alone:
                killed_alone = count == 1
                jobs, cluster_jobs = max(1, jobs // 2), max(1, count // 2)
                self.progress.note("A compiler ran out of memory; going on with fewer jobs")
            else:
                raise self.log.failure("Compiling", self.root.target)
