"""Choosing a way into a root, and running commands there."""

import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from xjetson import process
from xjetson.catalog import Target
from xjetson.errors import UsageError, XjetsonError
from xjetson.process import DEVNULL, PIPE, Argv, Child, Result, Stream
from xjetson.progress import SILENT, Progress
from xjetson.root.backend import Backend
from xjetson.root.namespaces import PrivateBinfmt, SystemBinfmt
from xjetson.root.proot import Proot
from xjetson.root.view import View, all_mounts, environment
from xjetson.store import Store
from xjetson.sysroot import FetchOptions, Lock
from xjetson.toolchain import Toolchain, open_toolchain
from xjetson.toolchain.tools import ENV

BACKENDS: tuple[type[Backend], ...] = (PrivateBinfmt, SystemBinfmt, Proot)
"""The best first."""
GRACE_SECONDS = 10
"""How long an interrupted command may take to save its state."""
FORWARDED = {
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGHUP,
    signal.SIGUSR1,
    signal.SIGUSR2,
}
SI_KERNEL = 0x80
PLAIN = View()


@dataclass(frozen=True)
class Root:
    toolchain: Toolchain
    way_in: Backend

    @property
    def target(self) -> Target:
        return self.toolchain.target

    @property
    def lock(self) -> Lock:
        return self.toolchain.lock

    @property
    def store(self) -> Store:
        return self.toolchain.store

    @property
    def backend(self) -> str:
        return self.way_in.name

    @contextmanager
    def start(
        self,
        argv: Argv,
        view: View = PLAIN,
        *,
        stdin: Stream = DEVNULL,
        stdout: Stream = PIPE,
        stderr: Stream = PIPE,
    ) -> Iterator[Child]:
        """On leaving, a command that still runs is asked to end, and then killed."""
        env = environment(self.toolchain, view)
        # The loader's variables must not reach the host's programs. The others, which may be
        # secret, stay off the command line.
        late = [f"{name}={env.pop(name)}" for name in list(env) if name.startswith("LD_")]
        with self.store.scratch() as scratch:
            prefix = self.way_in.prefix(all_mounts(self.toolchain, view, scratch), view, scratch)
            command = [*prefix, f"/{ENV}", "--default-signal", "--", *late, *argv]
            env |= self.way_in.environment(scratch)
            with process.start(
                command, env=env, cwd=self.toolchain.tree, stdin=stdin, stdout=stdout, stderr=stderr
            ) as child:
                try:
                    yield child
                finally:
                    self._end(child)

    def _send(self, child: Child, number: int) -> bool:
        """Signal the command itself. False if it is not running."""
        from xjetson.root.launch import children

        pid = child.pid
        with suppress(IndexError, ProcessLookupError):
            for _ in range(self.way_in.depth):
                pid = children(pid)[0]
            os.kill(pid, number)
            return True
        return False

    def _end(self, child: Child) -> None:
        try:
            if child.poll() is None and self._send(child, signal.SIGTERM):
                with suppress(subprocess.TimeoutExpired):
                    child.wait(GRACE_SECONDS)
        finally:
            child.send_signal(signal.SIGALRM)  # The one way to end each launcher with all it has.
            child.wait()

    def run(
        self,
        argv: Argv,
        view: View = PLAIN,
        *,
        stdin: Stream = DEVNULL,
        stdout: Stream = None,
        stderr: Stream = None,
    ) -> int:
        with self.start(argv, view, stdin=stdin, stdout=stdout, stderr=stderr) as child:
            return child.wait()

    def capture(self, argv: Argv, view: View = PLAIN, *, data: bytes = b"") -> Result:
        with self.start(argv, view, stdin=PIPE) as child:
            stdout, stderr = child.communicate(data)
        return Result(argv, child.returncode, stdout, stderr)

    def attend(self, argv: Argv, view: View = PLAIN) -> int:
        """Run in the foreground: the command gets xjetson's streams and its signals."""
        awaited = {*FORWARDED, signal.SIGCHLD}
        with self.start(argv, view, stdin=None, stdout=None, stderr=None) as child:
            before = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
            try:
                while child.poll() is None:
                    info = signal.sigtimedwait(awaited, 1)
                    # A terminal signals the whole process group, and so the command too.
                    asked = info and info.si_signo in FORWARDED and info.si_code != SI_KERNEL
                    if info and asked and not self._send(child, info.si_signo):
                        return 128 + info.si_signo
            finally:
                while signal.sigtimedwait(awaited, 0):
                    pass
                signal.pthread_sigmask(signal.SIG_SETMASK, before)
        return child.returncode if child.returncode >= 0 else 128 - child.returncode

    def obstacle(self) -> str | None:
        """Why this way in does not work on this host, if it does not."""
        result = self.capture(["uname", "-m"])
        if (result.returncode, result.stdout) == (0, b"aarch64\n"):
            return None
        said = result.stderr.decode(errors="replace").strip()
        return self.way_in.host_obstacle() or said or f"exit code {result.returncode}"


def allowed_backends() -> tuple[type[Backend], ...]:
    """All of them, or the one that XJETSON_BACKEND names."""
    name = os.environ.get("XJETSON_BACKEND", "").strip().lower().replace("_", "-")
    allowed = tuple(b for b in BACKENDS if name in ("", b.name, b.name.partition("-")[0]))
    if not allowed:
        raise UsageError(
            f"XJETSON_BACKEND is {name!r}, which is no way of entering a root.",
            f"Unset it, or choose from {', '.join(backend.name for backend in BACKENDS)}.",
        )
    return allowed


def open_root(
    target: Target, options: FetchOptions, store: Store, progress: Progress = SILENT
) -> Root:
    """Fetch what is missing, and find the best way in that works on this host."""
    backends = allowed_backends()
    toolchain = open_toolchain(target, options, store, progress)
    obstacles = []
    for backend in backends:
        root = Root(toolchain, backend(toolchain, progress))
        if (obstacle := root.obstacle()) is None:
            return root
        obstacles.append(f"{backend.name}: {obstacle}")
    raise XjetsonError(f"Cannot enter the root ({'; '.join(obstacles)}).", backends[-1].remedy)
