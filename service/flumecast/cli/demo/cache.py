"""The demo's slow part, done once: the simulation and the training."""

import hashlib
import os
import shutil
import tempfile
from contextlib import suppress
from importlib.metadata import version
from multiprocessing.pool import ThreadPool
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model import Model, load

RECIPE = Path(__file__).with_name("demo.toml")
TRAINING_FRAMES = 5000
UNSEEN_FRAMES = 1500  # played in a loop
STRIDE = 2  # the fields keep one lattice point in this many, along each axis

_MODELS = "models"
_MODEL = f"{_MODELS}/stall"
_UNSEEN = "unseen.npz"


def default_folder() -> Path:
    """The user's cache."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "flumecast")


def place(cache: Path) -> Path:
    """The folder in `cache` for this version and this recipe."""
    return cache / f"demo-{version('flumecast')}-{hashlib.sha256(RECIPE.read_bytes()).hexdigest()[:8]}"


def models_folder(cache: Path) -> Path:
    """The folder to serve, once `prepare` has run."""
    return place(cache) / _MODELS


def prepare(cache: Path) -> tuple[Model, Floats, Floats]:
    """The model, fields `(frame, component, y, x)` that it was not trained on, and the probes' readings of them."""
    folder = place(cache)
    try:
        return _read(folder)
    except FlumecastError, OSError, EOFError, BadZipFile:
        shutil.rmtree(folder, ignore_errors=True)
    print(f"The first run simulates the flow and trains on it. The result is kept in {folder}", flush=True)
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".demo-", dir=cache) as scratch:
        draft = Path(scratch, "draft")
        _build(draft)
        with suppress(OSError):  # another demo finished first
            draft.rename(folder)
    return _read(folder)


def _read(folder: Path) -> tuple[Model, Floats, Floats]:
    with (folder / _UNSEEN).open("rb") as file, np.load(file) as unseen:
        return load(folder / _MODEL), unseen["fields"], unseen["readings"]


def _build(folder: Path) -> None:
    from flumecast_offline.recipe import make_recipe
    from flumecast_offline.simulator import stall
    from flumecast_offline.training import train

    # Another seed is another realisation of the chaotic flow. Unlike an executor, this pool is not awaited on Ctrl-C.
    with ThreadPool(1) as pool:
        unseen = pool.apply_async(lambda: np.array(list(stall(UNSEEN_FRAMES, seed=1, stride=STRIDE).fields())))
        recording = stall(TRAINING_FRAMES, stride=STRIDE).recording()
        fields = unseen.get()
    recipe = make_recipe(RECIPE, {})
    print(f"Training on {len(recording):,} frames", flush=True)
    model = train([recording], recipe, folder / _MODEL)
    readings = model.read_channels(fields)
    noise = np.random.default_rng(0).normal(0, recipe.noise or 0, readings.shape)
    np.savez(folder / _UNSEEN, fields=fields, readings=(readings + noise).astype(np.float32))
