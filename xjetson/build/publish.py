"""Inspecting a wheel that was built, and putting it in the output folder."""

import os
import shutil
import tempfile
from pathlib import Path

from xjetson.build.request import Request
from xjetson.errors import XjetsonError
from xjetson.inspect import judge, read_report
from xjetson.progress import Progress


def check_wheel(
    wheel: Path, request: Request, progress: Progress, gpu_source: str | None = None
) -> None:
    """Raise unless `wheel` fits. `gpu_source` names what should have given it GPU code."""
    report = read_report(wheel)
    verdict = judge(report, request.target, allow_jit=request.allow_jit)
    kept = f"The wheel is kept at {wheel}"
    if not verdict.fits:
        messages = "\n".join(f"  {finding.message}" for finding in verdict.errors)
        remedies = dict.fromkeys(finding.remedy for finding in verdict.errors if finding.remedy)
        raise XjetsonError(
            f"{wheel.name} does not fit {request.target}:\n{messages}", "\n".join([*remedies, kept])
        )
    if gpu_source and not report.has_gpu_code and not request.allow_no_gpu:
        raise XjetsonError(
            f"{wheel.name} holds no GPU code, although its sources have some ({gpu_source}).",
            "Switch the project's CUDA build on with --env or --config-setting, or accept a wheel "
            f"for the CPU with --allow-no-gpu.\n{kept}",
        )
    for finding in verdict.findings:
        if finding.severity == "warning":
            progress.note(f"warning: {wheel.name}: {finding.message}")


def place(file: Path, folder: Path) -> Path:
    """Copy `file` into `folder`, where it appears whole or not at all."""
    folder.mkdir(parents=True, exist_ok=True)
    placed = folder / file.name
    if not (placed.exists() and placed.samefile(file)):
        with tempfile.TemporaryDirectory(dir=folder, prefix=".xjetson-") as scratch:
            os.replace(shutil.copyfile(file, Path(scratch, "part")), placed)
    return placed


def publish(
    wheel: Path, request: Request, progress: Progress, gpu_source: str | None = None
) -> Path:
    """Check `wheel`, and return its copy in the output folder."""
    check_wheel(wheel, request, progress, gpu_source)
    return place(wheel, request.output)
