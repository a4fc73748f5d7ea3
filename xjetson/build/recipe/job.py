"""One build of a recipe, once its root, work folder and env are there."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from xjetson.build.log import Log
from xjetson.build.recipe.form import Recipe
from xjetson.build.recipe.inputs import Inputs
from xjetson.build.recipe.options import RecipeOptions
from xjetson.build.recipe.variables import Variables
from xjetson.build.request import Request
from xjetson.progress import Progress
from xjetson.root import Root, View


@dataclass
class Job:
    recipe: Recipe
    request: Request
    options: RecipeOptions
    progress: Progress
    root: Root
    work: Path
    log: Log
    inputs: Inputs
    variables: Variables
    jobs: int
    view: View
    facts: dict[str, Any] = field(default_factory=dict)
    """What the record says beyond the recipe and the lock."""

    def mount(self, mounts: Mapping[str, Path]) -> None:
        self.view = replace(self.view, mounts={**self.view.mounts, **mounts})

    def step(self, title: str, command: tuple[str, ...] | None, view: View | None = None) -> None:
        """Run a step of the recipe, if it has that one. `title` reads like "Configuring"."""
        if command:
            title = f"{title} {self.recipe}"
            self.progress.note(title)
            self.log.check(title, self.root, self.variables.words(command), view or self.view)
