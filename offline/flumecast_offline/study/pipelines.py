"""Recipes for the pipelines that a study sets beside the user's."""

from typing import Any

from flumecast_offline.recipe import Recipe, make_recipe

SUPPLIED = "supplied"  # names the basis in a recipe's `basis_file`
PIPELINE_OPTIONS = ("modes", "basis", "basis_file", "placement", "method", "refine", "ridge", "sparsity")


def rival(recipe: Recipe, **changes: Any) -> Recipe:
    """The default pipeline with `changes`, under `recipe`'s noise and hard constraints.

    It has no lead and no focus, as the papers' methods have neither.
    """
    defaults = {name: Recipe.model_fields[name].default for name in PIPELINE_OPTIONS}
    return make_recipe(recipe, defaults | {"lead": 0, "focus": ()} | changes)


def basis_options(basis: str, recipe: Recipe) -> dict[str, object]:
    """The options that choose the basis of that name, which may be `SUPPLIED`."""
    return {"basis_file": recipe.basis_file} if basis == SUPPLIED else {"basis": basis}
