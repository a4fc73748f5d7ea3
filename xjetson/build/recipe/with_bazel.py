"""The middle of the pipeline for a recipe that has a `[bazel]` table."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath

from xjetson.build.bazel import flags, places
from xjetson.build.bazel.build import BazelBuild
from xjetson.build.bazel.downloads import Downloads
from xjetson.build.bazel.output import Output
from xjetson.build.bazel.program import install, own_program
from xjetson.build.bazel.remote import Remote
from xjetson.build.publish import place
from xjetson.build.recipe.choose import accepts
from xjetson.build.recipe.edits import apply_edits, edits_of
from xjetson.build.recipe.form import Bazel
from xjetson.build.recipe.job import Job
from xjetson.build.recipe.options import RecipeOptions
from xjetson.build.recipe.resources import affordable_jobs
from xjetson.build.recipe.variables import OUT, Variables
from xjetson.data import read_text
from xjetson.errors import UsageError
from xjetson.store import digest, file_sha256, remove, write_atomically
from xjetson.toolchain.bazel import Version, parse_version


def targets_of(bazel: Bazel, options: RecipeOptions) -> list[str]:
    return [*(() if options.only_targets else bazel.targets), *options.bazel_targets]


def options_of(
    bazel: Bazel, version: Version, options: RecipeOptions, variables: Variables
) -> list[str]:
    return [*flags.build_options(version, bazel.cpu, options.overrides), *variables.bazel_flags()]


def _own_version(job: Job, bazel: Bazel) -> str:
    lines: list[str] = []
    ask = '"$0" --version 2>/dev/null || "$0" version'  # The quick way came with 0.25.
    job.log.run(job.root, ["sh", "-c", ask, places.LAUNCHER], job.view, lines.append)
    found = re.search(r"^(?:bazel|Build label:) (\d+\.\d+\.\d+)", "".join(lines), re.MULTILINE)
    if not found:
        raise UsageError(
            f"{job.options.bazel} does not run as a Bazel in the root; see {job.log.path}.",
            "Give --bazel a release's own x86 program (not Bazelisk), or leave it out.",
        )
    if not accepts(bazel.accepts, found[1]):
        raise UsageError(
            f"{job.recipe} needs Bazel {bazel.accepts}, and {job.options.bazel} is {found[1]}.",
            f"Leave out --bazel, and Bazel {bazel.version} is fetched.",
        )
    return found[1]


def install_bazel(job: Job, bazel: Bazel) -> Version:
    """Put Bazel first on the view's PATH."""
    text, own = bazel.version, job.options.bazel
    program, member = (own_program(own), None) if own else job.inputs.bazel(text)
    folder = PurePosixPath(places.LAUNCHER).parent
    job.view = replace(job.view, env={**job.view.env, "PATH": f"{folder}:{job.view.env['PATH']}"})
    job.mount({places.SHARED: job.root.store.cache("bazel")})
    job.mount(install(program, member, job.work, flags.startup_options(parse_version(text))))
    if own:
        text = _own_version(job, bazel)
        install(program, member, job.work, flags.startup_options(parse_version(text)))
    job.facts["bazel"] = {"version": text, "sha256": file_sha256(program)}
    return parse_version(text)


def _cache_key(job: Job) -> str:
    """A hash of what actions read and Bazel does not track: the root, the env and the settings."""
    root, target = job.root, job.root.target
    layout = str(root.toolchain.tree.relative_to(root.store.path))
    settings = [job.recipe.env, dict(job.request.env), job.facts["libraries"]]
    python = [target.python, job.facts["python packages"]]
    return digest([root.lock.id, layout, target.sms, python, settings])


@contextmanager
def _output_base(job: Job, state: str) -> Iterator[None]:
    """Start afresh in another `state`: Bazel never asks again what it once found in the root.

    Without caches, only a build that did not finish is gone on with.
    """
    stamp, finished = job.work / "stamps/bazel", f"{state} finished"
    usable = (state, finished) if job.request.cache else (state,)
    if not stamp.exists() or read_text(stamp) not in usable:
        remove(stamp)
        remove(job.work / "bazel")
    write_atomically(stamp, state.encode())
    yield
    write_atomically(stamp, finished.encode())


def _edit_repositories(job: Job, build: BazelBuild) -> None:
    names = {edit.within for edit in edits_of(job.recipe).values() if edit.within}
    if names := names - {*job.options.overrides, *job.recipe.downloads}:
        build.fetch()
        trees = {name: job.work / "bazel/external" / name for name in names}
        unused = job.options.only_targets  # The user's targets may not need every repository.
        apply_edits(job.recipe, {n: t for n, t in trees.items() if t.exists() or not unused})


def _deliver(job: Job, bazel: Bazel, output: Output) -> list[Path]:
    """Copy the files of the user's own targets into the output folder, under Bazel's paths."""
    results = output.results.items()
    files = [file for label, some in results if label not in bazel.targets for file in some]
    if not (files and job.options.bazel_targets):
        return []
    argv = ["cp", "-RL", "--parents", "--no-preserve=ownership", "--", *files, OUT]
    job.log.check("Collecting Bazel's results", job.root, argv, job.view)
    out = job.work / "out"
    delivered = []
    for file in sorted(path for path in out.glob("bazel-*/**/*") if path.is_file()):
        delivered.append(place(file, job.request.output / file.parent.relative_to(out)))
        delivered[-1].chmod(file.stat().st_mode | 0o200)
    return delivered


def compile_with_bazel(job: Job, bazel: Bazel, version: Version, remote: Remote) -> list[Path]:
    """Build the recipe's targets and the user's. Returns the files of the latter."""
    store, request, key = job.root.store, job.request, _cache_key(job)
    # An interrupted Bazel forgets its latest results, so even --no-cache has a disk cache: the one
    # that starts empty with the output base.
    if request.cache:
        job.mount({places.DISK_CACHE: store.cache(f"bazel-results-{key}")})
    disk_cache = places.DISK_CACHE if request.cache else f"{places.OUTPUT_BASE}/results"
    if remote.urls and not flags.has_caches(version):
        job.progress.note("warning: this Bazel is too old for a server; building without it")
        remote = Remote()
    downloads = Downloads(
        store,
        store.cache("bazel") / PurePosixPath(places.REPOSITORY_CACHE).name,
        [job.work / name for name in ("source", "downloads", "bazel/external")],
        job.inputs.at_hand,
        job.variables.words(bazel.mirrors),
        request.fetch.offline,
        job.progress,
    )
    options = [
        *options_of(bazel, version, job.options, job.variables),
        *flags.key_options(version, key),
    ]
    own, targets = job.options.bazel_flags, targets_of(bazel, job.options)
    build = BazelBuild(
        job.root, job.view, job.log, job.progress, version, options, own, targets, downloads
    )
    # With a cluster, --jobs is for that, and the host takes what it can afford.
    jobs = affordable_jobs(job.recipe.needs.memory_gb_per_job) if remote.executor else job.jobs
    edits = [edit.model_dump() for edit in edits_of(job.recipe).values() if edit.within]
    with _output_base(job, digest([key, version, edits])):
        downloads.offer_kept()
        _edit_repositories(job, build)
        output = build.compile(jobs, request.jobs, disk_cache, remote)
    job.progress.note(f"Bazel ran {output.summary or 'its build'}")
    for name in job.options.overrides.keys() - job.recipe.downloads.keys():
        if not (job.work / "bazel/external" / name).is_symlink():
            job.progress.note(f"warning: the build did not use --override {name}")
    job.facts["bazel"] |= {
        "flags": [*options, *own],
        "targets": targets,
        "processes": output.summary,
    }
    return _deliver(job, bazel, output)
