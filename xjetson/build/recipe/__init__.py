"""Building a project from a recipe: a data file that says how one series of it is built."""

from typing import TYPE_CHECKING

from xjetson.build.recipe.choose import find_recipe
from xjetson.build.recipe.form import Recipe
from xjetson.build.recipe.options import RecipeOptions

if TYPE_CHECKING:
    from xjetson.build.recipe.pipeline import build_recipe
    from xjetson.build.recipe.plan import plan_recipe

__all__ = ["Recipe", "RecipeOptions", "build_recipe", "find_recipe", "plan_recipe"]


def __getattr__(name: str) -> object:
    """Listing the recipes does not load what builds them."""
    from importlib import import_module

    module = {"build_recipe": "pipeline", "plan_recipe": "plan"}.get(name)
    if module is None:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{module}"), name)
