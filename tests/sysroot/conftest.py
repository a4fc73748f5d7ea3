import pytest
from support.archive import serve
from support.tiny import Tiny


@pytest.fixture
def tiny(tmp_path):
    with serve(tmp_path / "archive") as server:
        yield Tiny(tmp_path, server)
