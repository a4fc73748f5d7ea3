"""The host's end of the agent: send it with a request, and follow its answers."""

import io
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from xjetson.board.agent.talk import MARK
from xjetson.board.ssh import Connection
from xjetson.catalog import Target
from xjetson.errors import XjetsonError
from xjetson.progress import Progress

LOG_LINES = 12

_MODULES = ("talk", "dists", "stage", "inbox", "jobs")
"""Each after those that it imports."""

_BOOTSTRAP = "import sys, json; exec(json.loads(sys.stdin.buffer.readline().decode()))"
_LOADER = """
import types
for name, source in {sources!a}:
    sys.modules[name] = module = types.ModuleType(name)
    exec(compile(source, name, "exec"), vars(module))
module.main()
"""


def agent_source(module: str) -> str:
    return (Path(__file__).parent / "agent" / f"{module}.py").read_text(encoding="utf-8")


def _failure(cause: str, remedy: str, log: str, target: Target) -> XjetsonError:
    from xjetson.explain import read_log

    diagnosis = (
        read_log(io.BytesIO(log.encode(errors="replace")), target).diagnosis if log else None
    )
    last = [line for line in log.splitlines() if line.strip()][-LOG_LINES:]
    lines = [
        cause,
        *(
            f"  | {line.encode('unicode_escape').decode() if not line.isprintable() else line}"
            for line in last
        ),
    ]
    if diagnosis and not remedy:
        lines.append(diagnosis.cause)
        remedy = diagnosis.fix
    return XjetsonError(
        "\n".join(lines),
        remedy or "xjetson knows no cause for this; the board's own words are above.",
    )


def call(
    connection: Connection,
    python: str,
    request: dict[str, Any],
    target: Target,
    progress: Progress,
    payload: Iterable[bytes] = (),
) -> Any:
    """The result of one job of agent/jobs.py, which is given `payload` as its input."""
    sources = [(f"xjetson.board.agent.{name}", agent_source(name)) for name in _MODULES]
    head = f"{json.dumps(_LOADER.format(sources=sources))}\n{json.dumps(request)}\n"
    other: list[str] = []
    committing = False
    with connection.start([python, "-c", _BOOTSTRAP]) as child:
        assert child.stdin and child.stdout
        try:
            with suppress(BrokenPipeError), child.stdin as pipe:  # The answers say why it broke.
                pipe.write(head.encode())
                pipe.writelines(payload)
            for raw in child.stdout:
                line = raw.decode(errors="replace")
                if not (line.startswith(MARK) and line.endswith("\n")):
                    other.append(line)
                    continue
                kind, value = json.loads(line.removeprefix(MARK))
                committing |= kind == "committing"
                if kind == "note":
                    progress.note(value)
                elif kind == "result":
                    return value
                elif kind == "failure":
                    cause, remedy, log = value
                    raise _failure(f"{cause} What was installed is untouched.", remedy, log, target)
            code = child.wait()
        finally:
            child.terminate()
    state = (
        "The board has all of the old packages or all of the new."
        if committing
        else "What was installed is untouched."
    )
    if code == 255:
        raise connection.lost(state)
    raise _failure(f"{python} stopped on {connection.host}. {state}", "", "".join(other), target)
