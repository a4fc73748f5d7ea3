import re
from pathlib import Path

import pytest
from support.cli import xjetson
from support.executor import executor
from support.rehearsal import Files, rehearsal
from support.roots import DEBIAN_12, real_root


@pytest.mark.parametrize("version", ["0.26.1", pytest.param("6.5.0", marks=pytest.mark.slow)])
def test_compiles_run_on_a_real_executor(version, tmp_path):
    root = real_root("xavier-nx", "debian-12")
    if root.backend == "proot":
        pytest.skip("the executor's runner needs namespaces")
    with (
        rehearsal(tmp_path, version) as project,
        executor(tmp_path / "server", root.toolchain.tree) as address,
    ):
        wheel = Path(project.build("only", f"--remote-executor={address}").stdout.strip())
        remote = re.search(r"(\d+) remote(,|$)", project.record("only")["bazel"]["processes"])
        assert remote, project.record("only")["bazel"]["processes"]
        assert int(remote[1]) == len(list(project.work("only").glob("bazel/execroot/**/*.d")))
        xjetson("inspect", wheel, *DEBIAN_12)


@pytest.mark.slow
def test_a_server_that_answers_and_then_fails_is_done_without(tmp_path):
    with rehearsal(tmp_path, "2.0.0") as project, Files() as no_grpc:
        said = project.build("only", f"--remote-cache=grpc://{no_grpc.host}").stderr
        assert "the server failed; building without it" in said
