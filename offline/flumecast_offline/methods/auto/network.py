"""`auto`'s network: it learns what the linear stage gets wrong, from the same window of samples.

A recording holds few flow periods, so the work lies in not learning them by heart: every batch has fresh probe noise,
windows stretched in time, and dead channels imputed just as the runtime would.
"""

from dataclasses import replace
from functools import partial
from itertools import cycle, pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from flumecast.arrays import Floats
from flumecast.progress import track
from flumecast_offline.export.builder import Layers
from flumecast_offline.methods.auto.damages import draw_damages
from flumecast_offline.probes.examples import Examples

WIDTH = 384  # of both hidden layers; every live sample pays for it
BATCH = 256
EPOCHS = 120
FEWEST_STEPS = 500  # so that a short recording still converges
MOST_STEPS = 6000  # so that a long one trains in about the time of its POD
LEARNING_RATE = 2.5e-3  # at its peak
WARM_UP = 5  # steps in each hundred, over which the rate rises, so that Adam's first steps do no harm
STEPS_A_CALL = 100  # one step is about as quick as a call into JAX
TARGET_NORM = 8  # the linear stage's misses are scaled to this, so that one learning rate suits any units

# Against learning by heart.
DROPOUT = 0.15
WEIGHT_DECAY = 0.5
STRETCHES = (0.9, 0.95, 1.0, 1.05, 1.1)  # of a window's lags: the same event, a little slower or faster
NOISE_GAIN = 1.5  # over the probes' own noise
DRAWS = 4096  # of noise and of dropout, made once: picking a row is far cheaper than drawing one
DAMAGES_A_BATCH = 4
ROWS_A_DAMAGE = 32  # so half of each batch is whole


class _Material(NamedTuple):
    """All that batches are picked from."""

    windows: jax.Array  # (stretch, example, input)
    targets: jax.Array  # (example, mode)
    gain: jax.Array  # (input, mode)
    noise: jax.Array  # (draw, input)
    imputers: jax.Array  # (damage, input, input)
    absence: jax.Array  # (damage, channel or lag)
    dropout: jax.Array  # (draw, unit)


class _Picks(NamedTuple):
    """For each step, its learning rate and the rows of the material that make its batch."""

    rate: Any
    damage: Any
    stretch: Any
    example: Any
    noise: Any
    first_dropout: Any
    second_dropout: Any


def train_residual(
    examples: Examples,
    rows: slice,
    *,
    targets: Floats,
    gain: Floats,
    covariance: Floats,
    effort: float,
    random: np.random.Generator,
    width: int = WIDTH,
    start: Layers | None = None,
) -> Layers:
    """Layers from standardised inputs and their `absent` flags to corrections of `inputs @ gain`, for these `rows`.

    It goes on from `start`, which is of that form too, if there is one.
    """
    inputs = examples.inputs[rows]
    n_inputs = inputs.shape[1]
    unit = np.sqrt(np.square(targets - inputs @ gain).sum(1).mean()) / TARGET_NORM or 1.0
    summary = _absence_summary(len(examples.lags), examples.n_channels)
    imputers, absent = draw_damages(covariance, len(examples.lags), examples.n_channels, random)
    noise = NOISE_GAIN * examples.noise * random.standard_normal((DRAWS, n_inputs))
    layers = _first_layers([n_inputs + summary.shape[1], width, width, targets.shape[1]], random)
    if start:
        layers = _as_trained(start, summary, unit)
    dropout = (random.random((DRAWS, width)) > DROPOUT) / (1 - DROPOUT)
    arrays = _stretched(examples, rows), targets / unit, gain / unit, noise, imputers, absent @ summary, dropout
    material = _Material(*(jnp.asarray(array, jnp.float32) for array in arrays))

    steps = round(effort * np.clip(EPOCHS * len(inputs) / BATCH, FEWEST_STEPS, MOST_STEPS))
    (first, first_bias), middle, (last, last_bias) = _descend(layers, material, max(1, steps // STEPS_A_CALL), random)
    first = np.vstack((first[:n_inputs], summary @ first[n_inputs:]))
    return (first, first_bias), middle, (last * unit, last_bias * unit)


def _stretched(examples: Examples, rows: slice) -> Floats:
    """The windows at each stretch, and as each variant of the signals has them."""
    inputs = examples.inputs[rows]
    variants = examples.signals.variants or (examples.signals.values,) * len(STRETCHES)
    windows = np.empty((len(variants), *inputs.shape), np.float32)
    for index, (values, stretch) in enumerate(zip(variants, cycle(STRETCHES))):
        signals = replace(examples.signals, values=values)
        stretched = replace(examples, signals=signals).inputs_at(examples.times[rows], stretch)
        windows[index] = np.where(np.isnan(stretched), inputs, stretched)
    return windows


def _absence_summary(n_lags: int, n_channels: int) -> Floats:
    """`(input, channel or lag)`: the network learns of absence by channel and by lag, not input by input."""
    by_channel = np.tile(np.eye(n_channels), (n_lags, 1)) / n_lags
    by_lag = np.repeat(np.eye(n_lags), n_channels, 0) / n_channels
    return np.hstack((by_channel, by_lag))


def _first_layers(sizes: list[int], random: np.random.Generator) -> Layers:
    """The last layer is zero, so training starts from the linear stage."""
    layers = tuple(
        ((random.standard_normal((n_in, n_out)) / np.sqrt(n_in)).astype(np.float32), np.zeros(n_out, np.float32))
        for n_in, n_out in pairwise(sizes)
    )
    last_weights, _ = layers[-1]
    last_weights[:] = 0
    return layers


def _as_trained(layers: Layers, summary: Floats, unit: float) -> Layers:
    """Undoes what `train_residual` does to its result."""
    (first, first_bias), middle, (last, last_bias) = layers
    of_inputs, of_absence = np.split(first, 2)
    first = np.vstack((of_inputs, np.linalg.lstsq(summary, of_absence)[0]))
    trained = (first, first_bias), middle, (last / unit, last_bias / unit)
    return tuple((weights.astype(np.float32), bias.astype(np.float32)) for weights, bias in trained)


def _descend(layers: Layers, material: _Material, calls: int, random: np.random.Generator) -> Layers:
    schedule = optax.warmup_cosine_decay_schedule(0, LEARNING_RATE, WARM_UP * calls, calls * STEPS_A_CALL)
    rates = np.asarray(schedule(np.arange(calls * STEPS_A_CALL))).reshape(calls, -1)
    state = layers, optax.scale_by_adam().init(layers)
    batches = (STEPS_A_CALL, BATCH)
    for call in track(range(calls), "Training the network", calls):
        picks = _Picks(
            rate=rates[call],
            stretch=random.integers(len(material.windows), size=batches),
            example=random.integers(len(material.targets), size=batches),
            noise=random.integers(DRAWS, size=batches),
            first_dropout=random.integers(DRAWS, size=batches),
            second_dropout=random.integers(DRAWS, size=batches),
            damage=random.integers(len(material.imputers), size=(STEPS_A_CALL, DAMAGES_A_BATCH)),
        )
        state = _steps(state, picks, material)
        jax.tree.leaves(state)[0].block_until_ready()  # or the progress bar would run ahead
    trained: Layers = jax.tree.map(np.asarray, state[0])
    return trained


@partial(jax.jit, donate_argnums=0)
def _steps(state: Any, all_picks: _Picks, material: _Material) -> Any:
    n_damaged = DAMAGES_A_BATCH * ROWS_A_DAMAGE

    def step(state: Any, picks: _Picks) -> Any:
        layers, moments = state
        inputs = material.windows[picks.stretch, picks.example] + material.noise[picks.noise]
        imputed = inputs[:n_damaged].reshape(DAMAGES_A_BATCH, ROWS_A_DAMAGE, -1) @ material.imputers[picks.damage]
        inputs = inputs.at[:n_damaged].set(imputed.reshape(n_damaged, -1))
        flags = jnp.repeat(material.absence[picks.damage], ROWS_A_DAMAGE, 0)
        flags = jnp.pad(flags, ((0, BATCH - n_damaged), (0, 0)))
        misses = material.targets[picks.example] - inputs @ material.gain

        def loss(layers: Any) -> jax.Array:
            (first, first_bias), (second, second_bias), (last, last_bias) = layers
            hidden = jax.nn.silu(jnp.hstack((inputs, flags)) @ first + first_bias)
            hidden *= material.dropout[picks.first_dropout]
            hidden += jax.nn.silu(hidden @ second + second_bias) * material.dropout[picks.second_dropout]
            return jnp.square(hidden @ last + last_bias - misses).mean()

        directions, moments = optax.scale_by_adam().update(jax.grad(loss)(layers), moments)
        layers = jax.tree.map(lambda old, step: old - picks.rate * (step + WEIGHT_DECAY * old), layers, directions)
        return (layers, moments), None

    return jax.lax.scan(step, state, all_picks)[0]
