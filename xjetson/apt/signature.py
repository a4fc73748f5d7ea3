"""Checking a clear-signed file with gpgv, against pinned fingerprints."""

import base64
import binascii
import re
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

from xjetson import process
from xjetson.errors import XjetsonError

_ARMOUR = re.compile(
    rb"-----BEGIN PGP PUBLIC KEY BLOCK-----(?:\s*[\w-]+: .*)*\s+([A-Za-z0-9+/\s]+={0,2}?)"
    rb"\s*(?:\n=\S{4}\s*)?-----END"
)


def binary_keys(data: bytes) -> bytes:
    """Public keys in the form that gpgv reads, which is without armour."""
    try:
        return b"".join(base64.b64decode(block) for block in _ARMOUR.findall(data)) or data
    except binascii.Error:
        return data


def _signers(signed: Path, keys: Sequence[bytes]) -> tuple[list[str], bytes]:
    """The primary keys of the good signatures, and the text that they cover."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "keys.gpg").write_bytes(b"".join(map(binary_keys, keys)))
        gpgv = process.host_program("gpgv", "gpgv")
        options = ["--homedir=.", "--keyring=./keys.gpg", "--status-fd=1", "--output=text"]
        # gpgv's exit code is no guide: it fails when any one of several keys is unknown.
        status = process.capture([gpgv, *options, signed], cwd=folder).stdout.decode("latin-1")
        if "[GNUPG:] BADSIG" in status or status.count("[GNUPG:] PLAINTEXT ") != 1:
            return [], b""
        good = r"^\[GNUPG:\] GOODSIG .*\n\[GNUPG:\] VALIDSIG .* (\w+)$"
        signers = re.findall(good, status, re.MULTILINE)
        return signers, (folder / "text").read_bytes() if signers else b""


def verified_text(
    signed: Path, keys: Sequence[bytes], fingerprints: Collection[str] | None, title: str
) -> str:
    """The text of `signed`, if one of `fingerprints` signed it; with None, any of `keys`."""
    signers, text = _signers(signed, keys)
    if not any(fingerprints is None or signer in fingerprints for signer in signers):
        found = f"is signed by the unknown key {signers[0]}" if signers else "has a bad signature"
        raise XjetsonError(
            f"{title} {found}.",
            "Nothing was taken from it. Use another mirror or, if you signed this one yourself, "
            "pass its public key with --trust-key FILE.",
        )
    return text.decode(errors="replace")
