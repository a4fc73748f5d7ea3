from pathlib import Path

from xjetson.sysroot import read_lock
from xjetson.sysroot.unpack import package_key


def test_a_lock_of_format_1_opens_whole_and_finds_what_was_stored_for_it(tmp_path):
    lock = read_lock(Path(__file__).with_name("format-1.lock"))
    assert lock.id == "78d04809768067c7"
    assert package_key(lock.packages[1], lock.static) == "000000000000000000000000-4a38df7c"
    lock.write(tmp_path / "again")
    assert read_lock(tmp_path / "again").model_dump() == lock.model_dump()
