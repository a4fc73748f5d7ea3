"""Building what the user names, without its dependencies."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from xjetson.build.builder import Builder, Made
from xjetson.build.libraries import apt_line, extra_packages
from xjetson.build.packages.choices import ALL
from xjetson.build.packages.distribution import Distribution
from xjetson.build.packages.known import known
from xjetson.build.packages.needs import Need
from xjetson.build.packages.resolve import applies
from xjetson.build.publish import publish
from xjetson.errors import UsageError


def choose_sources(builder: Builder, needs: Sequence[Need]) -> list[Distribution]:
    """The source of each, whatever wheels there are of it."""
    for need in needs:
        if need.link and need.link.is_wheel:
            raise UsageError(
                f"{need} is a wheel already.",
                "Add --deps to gather its dependencies, or build against it with --install.",
            )
        if not applies(need, builder.request.target):
            raise UsageError(f"{need} is not meant for the target: {need.marker}.", "Leave it out.")
    named = [need for need in needs if not need.link]
    policy = replace(
        builder.policy(builder.request.constraints),
        pins={},
        from_source=frozenset(need.name for need in named),
        without_deps=frozenset([ALL]),
    )
    given = [Distribution(need.name, None, need.link) for need in needs if need.link]
    return [*builder.resolver(policy).resolve(named).values(), *given]


def publish_made(builder: Builder, made: Made) -> tuple[Path, set[str]]:
    """The wheel in the output folder, and the packages that a board needs for it."""
    wheel = publish(made.wheel, builder.request, builder.progress, made.gpu_source)
    return wheel, extra_packages(wheel, made.root) if made.root else set()


def build_wheels(builder: Builder, needs: Sequence[Need]) -> list[Path]:
    sources = choose_sources(builder, needs)
    builder.build_against_installs(needs)
    wheels = []
    for source in sources:
        wheel, packages = publish_made(builder, builder.wheel(source))
        if packages:
            builder.progress.note(f"On the board, {wheel.name} needs: {apt_line(packages)}")
        wheels.append(wheel)
    return wheels


def plan_line(dist: Distribution) -> str:
    """What a dry run says of one package."""
    if dist.link.is_wheel:
        return f"take  {dist.link.filename}"
    system = known(dist.name).system
    return f"build {dist}" + (f", with {' '.join(system)}" if system else "")
