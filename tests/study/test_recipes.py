from pathlib import Path

import numpy as np
import pytest

from flumecast_offline.recipe import make_recipe
from flumecast_offline.training import train
from support.flows import as_recording, wake

MODELS = Path(__file__).parents[2] / "models"


@pytest.mark.parametrize(
    "file", sorted([*MODELS.glob("aerofoil-*.toml"), *MODELS.glob("elm-*.toml")]), ids=lambda f: f.stem
)
def test_each_papers_recipe_trains(file, tmp_path):
    recipe = make_recipe(file, {})
    fields = wake(280)
    fields += 0.003 * np.random.default_rng(0).standard_normal(fields.shape, np.float32)
    smaller = {"channels": 10} if recipe.channels > 100 else {}
    model = train([as_recording(fields)], make_recipe(file, smaller | {"effort": 0.003}), tmp_path / "model")
    manifest = model.manifest
    assert (manifest.method, manifest.basis, manifest.refine) == (recipe.method, recipe.basis, recipe.refine)
    assert np.isfinite(manifest.provenance["error"]).all()
