"""Packs the wheel, with the tag of the Python that runs this."""

import os
import sys
import zipfile

python = f"cp{sys.version_info.major}{sys.version_info.minor}"
tag = f"{python}-{python}-linux_{os.uname().machine}"
info = "rehearsal-1.0.dist-info"
with zipfile.ZipFile(f"{sys.argv[1]}/rehearsal-1.0-{tag}.whl", "w") as wheel:
    for name in ("__init__.py", "librehearsal.so"):
        wheel.write(name, f"rehearsal/{name}")
    wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: rehearsal\nVersion: 1.0\n")
    wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n")
    names = [*wheel.namelist(), f"{info}/RECORD"]
    wheel.writestr(f"{info}/RECORD", "".join(f"{name},,\n" for name in names))
