import pytest
from support.tiny import signer

from xjetson.apt.signature import binary_keys, verified_text
from xjetson.errors import XjetsonError


@pytest.fixture(scope="module")
def twice_signed():
    return signer().sign("Codename: one\n", signer("stranger"))


def check(tmp_path, data, key=None):
    (tmp_path / "InRelease").write_bytes(data)
    keys = [key or signer().public.read_bytes()]
    return verified_text(tmp_path / "InRelease", keys, [signer().fingerprint], "It")


def test_one_known_key_of_two_is_enough_in_any_form(tmp_path, twice_signed):
    key = signer().public.read_bytes()
    with_header = key.replace(b"BLOCK-----\n", b"BLOCK-----\nVersion: GnuPG v1\n", 1)
    for form in (key, binary_keys(key), with_header, b"\xef\xbb\xbf" + key.replace(b"\n", b"\r\n")):
        assert check(tmp_path, twice_signed, form) == "Codename: one\n"


def test_text_around_the_signed_part_is_not_taken(tmp_path, twice_signed):
    assert check(tmp_path, b"Codename: two\n\n" + twice_signed + b"More: x\n") == "Codename: one\n"


@pytest.mark.parametrize("data", [b"", b"Codename: one\n", b"<html>"])
def test_what_is_not_signed_is_refused(tmp_path, data):
    with pytest.raises(XjetsonError, match="bad signature"):
        check(tmp_path, data)
