"""Making .deb files and signed APT repositories, and serving them on loopback."""

import bz2
import gzip
import hashlib
import io
import lzma
import os
import re
import subprocess
import tarfile
import tempfile
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

from xjetson.apt.deb import control_file
from xjetson.zstd import zstd

COMPRESSORS = {
    "": bytes,
    ".gz": lambda data: gzip.compress(data, 1, mtime=0),
    ".xz": lambda data: lzma.compress(data, preset=0),
    ".bz2": bz2.compress,
    ".zst": lambda data: zstd.compress(data, 1),
}


@dataclass(frozen=True)
class Link:
    target: str
    hard: bool = False


def tar_bytes(files):
    """`files` maps a name to text, bytes, the Path of a file, a Link, or None for a folder."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name if name.startswith(("/", "../")) else f"./{name}")
            member.mtime, data = 1_500_000_000, b""
            if content is None:
                member.type, member.mode = tarfile.DIRTYPE, 0o755
            elif isinstance(content, Link):
                member.type = tarfile.LNKTYPE if content.hard else tarfile.SYMTYPE
                member.linkname = content.target
            else:
                data = content.read_bytes() if isinstance(content, Path) else content
                data = data.encode() if isinstance(data, str) else data
                member.size = len(data)
                member.mode = 0o755 if data.startswith((b"\x7fELF", b"#!")) else 0o644
            tar.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def make_deb(
    folder,
    name,
    files=None,
    *,
    version="1.0",
    arch="arm64",
    compression=".zst",
    compress=None,
    postinst=None,
    **fields,
):
    """Write a package and return its path. `fields` are more control fields: Depends="a, b"."""
    fields = {"Package": name, "Version": version, "Architecture": arch, **fields}
    control = {"control": "".join(f"{k.replace('_', '-')}: {v}\n" for k, v in fields.items())}
    data = tar_bytes({f"usr/share/{name}/version": version} if files is None else files)
    members = {
        "debian-binary": b"2.0\n",
        "control.tar.gz": COMPRESSORS[".gz"](
            tar_bytes(control | ({"postinst": postinst} if postinst else {}))
        ),
        f"data.tar{compression}": (compress or COMPRESSORS[compression])(data),
        "_gpgbuilder": b"NVIDIA's packages end in such a member",
    }
    path = Path(folder, f"{name}_{version.split(':')[-1]}_{arch}.deb")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(b"!<arch>\n")
        for title, body in members.items():
            file.write(f"{title:<16}{0:<12}{0:<6}{0:<6}{100644:<8}{len(body):<10}`\n".encode())
            file.write(body + b"\n" * (len(body) % 2))
    return path


class Signer:
    """A throwaway key that signs through a subkey, as NVIDIA's does. `public` is its key file."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.public, self._secret = self.folder / "public.asc", self.folder / "secret.gpg"
        with self._gpg() as gpg:
            if not self._secret.exists():
                gpg("--quick-generate-key", "Test <test@example.org>", "ed25519", "cert", "never")
            listing = gpg("--with-colons", "--list-keys").decode()
            self.fingerprint = re.search(r"^fpr:+(\w+)", listing, re.MULTILINE)[1]
            if not self._secret.exists():
                gpg("--quick-add-key", self.fingerprint, "ed25519", "sign", "never")
                self.public.write_bytes(gpg("--armor", "--export"))
                self._secret.write_bytes(gpg("--export-secret-keys"))

    @contextmanager
    def _gpg(self, *others):
        with tempfile.TemporaryDirectory() as home:  # Short enough for the agent's socket.

            def gpg(*args, data=None):
                quiet = ["--batch", "--passphrase=", "--pinentry-mode=loopback"]
                command = ["gpg", "--homedir", home, *quiet, *args]
                return subprocess.run(command, input=data, capture_output=True, check=True).stdout

            try:
                for signer in (self, *others):
                    if signer._secret.exists():
                        gpg("--import", signer._secret)
                yield gpg
            finally:
                subprocess.run(["gpgconf", "--homedir", home, "--kill", "all"], check=False)

    def sign(self, text, *others):
        with self._gpg(*others) as gpg:
            users = [f"--local-user={signer.fingerprint}" for signer in (self, *others)]
            return gpg(*users, "--clearsign", data=text.encode())


def publish(base, suite, debs, signer, *, components=("main",), listed=(".gz",), **fields):
    """Index `debs`, which lie under `base`, in the first component. No `suite` makes it flat."""
    base, stanzas = Path(base), {"arm64": "", "amd64": ""}
    for deb in debs:
        data, control = deb.read_bytes(), control_file(deb, "control").strip()
        name = ("" if suite else "./") + os.path.relpath(deb, base)
        sha256 = hashlib.sha256(data).hexdigest()
        for arch in stanzas:
            if re.search(rf"^Architecture: ({arch}|all)$", control, re.MULTILINE):
                stanzas[arch] += (
                    f"{control}\nFilename: {name}\nSize: {len(data)}\nSHA256: {sha256}\n\n"
                )
    indexes = {"Packages": stanzas["arm64"] + stanzas["amd64"]}
    if suite:
        fields = {"Suite": "stable", "Codename": suite, **fields}
        indexes = {
            f"{component}/binary-{arch}/Packages": text if component == components[0] else ""
            for component in components
            for arch, text in stanzas.items()
        }
    folder = base / "dists" / suite if suite else base
    release = "".join(f"{k.replace('_', '-')}: {v}\n" for k, v in fields.items()) + "SHA256:\n"
    for name, text in indexes.items():
        for suffix in listed:
            data = COMPRESSORS[suffix](text.encode())
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / f"{name}{suffix}").write_bytes(data)
            release += f" {hashlib.sha256(data).hexdigest()} {len(data)} {name}{suffix}\n"
    (folder / "InRelease").write_bytes(signer.sign(release))
    return folder


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def reply(self, status, body=b"", cut_after=None, **headers):
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body[:cut_after])
        self.close_connection = cut_after is not None
        return True

    def send_file(self, ranges=True, cut_after=None):
        if not self.file.is_file():
            return self.reply(404)
        data = self.file.read_bytes()
        wanted = re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        if not (wanted and ranges):
            return self.reply(200, data, cut_after)
        if (start := int(wanted[1])) >= len(data):
            return self.reply(416, Content_Range=f"bytes */{len(data)}")
        span = f"bytes {start}-{len(data) - 1}/{len(data)}"
        return self.reply(206, data[start:], cut_after, Content_Range=span)

    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        self.file = self.server.folder / path.lstrip("/")
        self.server.requests.append((path, self.headers.get("Range")))
        if not (self.server.fault and self.server.fault(self)):
            self.send_file()


@contextmanager
def serve(folder):
    """A server with `.url`, the `.requests` it had, and a `.fault(handler)` that may answer."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.folder, server.requests, server.fault = Path(folder), [], None
        server.handle_error = lambda *_: None  # Clients that were killed.
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
