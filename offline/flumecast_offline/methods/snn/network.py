"""The shallow neural network of Carter et al. (2021), section 3.4, which refines a linear method's coefficients."""

from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from flumecast.arrays import Floats
from flumecast.progress import track
from flumecast_offline.methods.method import Layers

WIDTHS, DROPOUT = (1.5, 1.2), 0.05
BATCH, PATIENCE, VALIDATION_SHARE = 3000, 500, 1 / 9
MOST_EPOCHS, EPOCHS_A_CALL = 20_000, 50
_ADAM = optax.adam(1e-3, b1=0.9, b2=0.999, eps=1e-7)


def train_snn(inputs: Floats, targets: Floats, correlated: bool, effort: float, seed: int) -> tuple[Layers, Floats]:
    """The layers at the least validation loss, and the `(epoch, 2)` training and validation losses.

    `correlated` frames are validated on a block, as random ones would have near twins in training.
    """
    random, count = np.random.default_rng(seed), inputs.shape[1]
    order = np.arange(len(inputs)) if correlated else random.permutation(len(inputs))
    taught, checked = np.split(order, [len(order) - max(1, round(VALIDATION_SHARE * len(order)))])
    data = [jnp.asarray(array[rows], jnp.float32) for rows in (taught, checked) for array in (inputs, targets)]
    layers = tuple(
        (random.uniform(-1, 1, (a, b)).astype("f4") * np.float32(np.sqrt(6 / (a + b))), np.zeros(b, "f4"))
        for a, b in pairwise([count, *(round(width * count) for width in WIDTHS), targets.shape[1]])
    )
    state = (layers, _ADAM.init(layers), layers, jnp.float32(np.inf), jnp.int32(0))
    calls, curves = max(1, round(effort * MOST_EPOCHS / EPOCHS_A_CALL)), []
    for key in track(jax.random.split(jax.random.key(seed), calls), "Training the SNN (stops early)", calls):
        state, losses = _epochs(state, key, *data)
        curves.append(losses)
        if state[-1] >= PATIENCE:
            break
    curve = np.concatenate(curves)
    return jax.tree.map(np.asarray, state[2]), curve[: curve[:, 1].argmin() + PATIENCE + 1]


def _losses(layers: Any, inputs: jax.Array, targets: jax.Array, key: jax.Array | None = None) -> jax.Array:
    hidden = jax.nn.relu(inputs @ layers[0][0] + layers[0][1])
    if key is not None:
        hidden = hidden * jax.random.bernoulli(key, 1 - DROPOUT, hidden.shape) / (1 - DROPOUT)
    hidden = jax.nn.relu(hidden @ layers[1][0] + layers[1][1])
    return jnp.abs(hidden @ layers[2][0] + layers[2][1] - targets).mean()


@jax.jit
def _epochs(state: Any, key: jax.Array, inputs: jax.Array, targets: jax.Array, *validation: jax.Array) -> Any:
    def epoch(state: Any, key: jax.Array) -> Any:
        layers, moments, best, least, stale = state
        order, total = jax.random.permutation(key, len(inputs)) if len(inputs) > BATCH else jnp.arange(len(inputs)), 0
        for start in range(0, len(inputs), BATCH):
            rows, dropout = order[start : start + BATCH], jax.random.fold_in(key, start)
            loss, slopes = jax.value_and_grad(_losses)(layers, inputs[rows], targets[rows], dropout)
            steps, moments = _ADAM.update(slopes, moments)
            layers, total = optax.apply_updates(layers, steps), total + loss * len(rows) / len(inputs)
        checked = jnp.where(stale < PATIENCE, _losses(layers, *validation), jnp.inf)
        better = checked < least
        best = jax.tree.map(lambda new, old: jnp.where(better, new, old), layers, best)
        state = (layers, moments, best, jnp.minimum(checked, least), jnp.where(better, 0, stale + 1))
        return state, jnp.stack((total, checked))

    return jax.lax.scan(epoch, state, jax.random.split(key, EPOCHS_A_CALL))
