"""Training the shallow network, with JAX."""

from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from flumecast.arrays import Floats
from flumecast.progress import track
from flumecast_offline.export.builder import Layers

# As in the paper.
WIDTHS = (1.5, 1.2)  # of the hidden layers, over the inputs
DROPOUT = 0.05
BATCH = 3000
PATIENCE = 500  # epochs without gain
VALIDATION_SHARE = 1 / 9
_ADAM = optax.adam(1e-3, b1=0.9, b2=0.999, eps=1e-7)

MOST_EPOCHS = 20_000  # the paper sets no end, and a clean flow can go on gaining a little for ever
EPOCHS_A_CALL = 50  # an epoch of a small network is quicker than a call into JAX


class _State(NamedTuple):
    layers: Any
    moments: Any
    best_layers: Any
    least_loss: jax.Array
    epochs_without_gain: jax.Array


class _Pairs(NamedTuple):
    inputs: jax.Array
    targets: jax.Array


def train_snn(inputs: Floats, targets: Floats, correlated: bool, effort: float, seed: int) -> tuple[Layers, Floats]:
    """The layers at the least validation loss, and the `(epoch, 2)` training and validation losses.

    `correlated` frames are validated on a block, as random ones would have near twins in training.
    """
    random = np.random.default_rng(seed)
    order = np.arange(len(inputs)) if correlated else random.permutation(len(inputs))
    n_training = len(order) - max(1, round(VALIDATION_SHARE * len(order)))
    training, validation = (
        _Pairs(jnp.asarray(inputs[rows], jnp.float32), jnp.asarray(targets[rows], jnp.float32))
        for rows in np.split(order, [n_training])
    )
    n_inputs = inputs.shape[1]
    sizes = [n_inputs, *(round(width * n_inputs) for width in WIDTHS), targets.shape[1]]
    layers = tuple(_glorot_layer(n_in, n_out, random) for n_in, n_out in pairwise(sizes))
    state = _State(layers, _ADAM.init(layers), layers, jnp.float32(np.inf), jnp.int32(0))

    calls = max(1, round(effort * MOST_EPOCHS / EPOCHS_A_CALL))
    all_losses = []
    for key in track(jax.random.split(jax.random.key(seed), calls), "Training the SNN (stops early)", calls):
        state, losses = _epochs(state, key, training, validation)
        all_losses.append(losses)
        if state.epochs_without_gain >= PATIENCE:
            break
    curves = np.concatenate(all_losses)
    return jax.tree.map(np.asarray, state.best_layers), curves[: curves[:, 1].argmin() + PATIENCE + 1]


def _glorot_layer(n_in: int, n_out: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    weights = random.uniform(-1, 1, (n_in, n_out)).astype(np.float32) * np.float32(np.sqrt(6 / (n_in + n_out)))
    return weights, np.zeros(n_out, np.float32)


def _loss(layers: Any, pairs: _Pairs, dropout_key: jax.Array | None = None) -> jax.Array:
    (first, first_bias), (second, second_bias), (last, last_bias) = layers
    hidden = jax.nn.relu(pairs.inputs @ first + first_bias)
    if dropout_key is not None:
        hidden = hidden * jax.random.bernoulli(dropout_key, 1 - DROPOUT, hidden.shape) / (1 - DROPOUT)
    hidden = jax.nn.relu(hidden @ second + second_bias)
    return jnp.abs(hidden @ last + last_bias - pairs.targets).mean()


@jax.jit
def _epochs(state: _State, key: jax.Array, training: _Pairs, validation: _Pairs) -> tuple[_State, jax.Array]:
    count = len(training.inputs)

    def epoch(state: _State, key: jax.Array) -> tuple[_State, jax.Array]:
        layers = state.layers
        moments = state.moments
        order = jax.random.permutation(key, count) if count > BATCH else jnp.arange(count)
        training_loss = jnp.float32(0)
        for start in range(0, count, BATCH):
            rows = order[start : start + BATCH]
            batch = _Pairs(training.inputs[rows], training.targets[rows])
            loss, slopes = jax.value_and_grad(_loss)(layers, batch, jax.random.fold_in(key, start))
            steps, moments = _ADAM.update(slopes, moments)
            layers = optax.apply_updates(layers, steps)
            training_loss += loss * len(rows) / count

        validation_loss = jnp.where(state.epochs_without_gain < PATIENCE, _loss(layers, validation), jnp.inf)
        gained = validation_loss < state.least_loss
        following = _State(
            layers=layers,
            moments=moments,
            best_layers=jax.tree.map(lambda new, old: jnp.where(gained, new, old), layers, state.best_layers),
            least_loss=jnp.minimum(validation_loss, state.least_loss),
            epochs_without_gain=jnp.where(gained, 0, state.epochs_without_gain + 1),
        )
        return following, jnp.stack((training_loss, validation_loss))

    return jax.lax.scan(epoch, state, jax.random.split(key, EPOCHS_A_CALL))
