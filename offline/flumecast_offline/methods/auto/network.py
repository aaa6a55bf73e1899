"""`auto`'s network: it learns what the linear stage gets wrong, from the same window of samples.

A recording holds few flow periods, so the work lies in not learning them by heart: every batch has fresh probe noise,
windows stretched in time, and dead channels imputed just as the runtime would.
"""

from functools import partial
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from flumecast.arrays import Floats
from flumecast.model.inference.gaussian import Gaussian
from flumecast.progress import track
from flumecast_offline.methods.method import Layers
from flumecast_offline.probes.signals import NETWORK_TOLERANCE, Examples

WIDTH, DROPOUT, WEIGHT_DECAY, LEARNING_RATE = 384, 0.15, 0.5, 2.5e-3
BATCH, STEPS_A_CALL = 256, 100
STRETCHES = (0.9, 0.95, 1.0, 1.05, 1.1)
NOISE_GAIN, NOISE_DRAWS = 1.5, 4096
DAMAGED_ROWS, DAMAGES_A_BATCH, DAMAGE_VALUES = 32, 4, 1 << 24


def train_residual(
    examples: Examples, rows: slice, targets: Floats, gain: Floats, covariance: Floats, steps: int, seed: list[int]
) -> Layers:
    """Layers from standardised inputs and their `absent` flags to corrections of `inputs @ gain`."""
    random, inputs, targets = np.random.default_rng(seed), examples.inputs[rows], targets[rows]
    stretched = np.empty((len(STRETCHES), *inputs.shape), np.float32)
    for copy, stretch in zip(stretched, STRETCHES, strict=True):
        window = examples.inputs_at(examples.times[rows], stretch)
        copy[:] = np.where(np.isnan(window), inputs, window)
    unit = np.sqrt(np.square(targets - inputs @ gain).sum(1).mean()) / 8 or 1.0
    lags, channels = len(examples.lags), len(examples.centre)
    # The network learns of absence by channel and by lag, not input by input.
    summary = np.hstack((np.tile(np.eye(channels), (lags, 1)) / lags, np.repeat(np.eye(lags), channels, 0) / channels))
    imputers, absent = _damages(covariance, lags, channels, random)
    noise = NOISE_GAIN * examples.noise * random.standard_normal((NOISE_DRAWS, inputs.shape[1]))
    data = [
        jnp.asarray(a, jnp.float32) for a in (stretched, targets / unit, gain / unit, noise, imputers, absent @ summary)
    ]

    sizes = [inputs.shape[1] + summary.shape[1], WIDTH, WIDTH, targets.shape[1]]
    layers = [
        ((random.standard_normal((a, b)) / np.sqrt(a)).astype("f4"), np.zeros(b, "f4")) for a, b in pairwise(sizes)
    ]
    layers[-1][0][:] = 0
    calls = max(1, steps // STEPS_A_CALL)
    rates = optax.warmup_cosine_decay_schedule(0, LEARNING_RATE, 5 * calls, calls * STEPS_A_CALL)
    rates = np.asarray(rates(np.arange(calls * STEPS_A_CALL))).reshape(calls, -1)
    kept = jnp.asarray((random.random((NOISE_DRAWS, WIDTH)) > DROPOUT) / (1 - DROPOUT), jnp.float32)
    state = (layers, optax.scale_by_adam().init(layers))
    for call in track(range(calls), "Training the network", calls):
        picks = [
            random.integers(size, size=(STEPS_A_CALL, BATCH))
            for size in (len(STRETCHES), len(inputs), *[NOISE_DRAWS] * 3)
        ]
        damages = random.integers(len(imputers), size=(STEPS_A_CALL, DAMAGES_A_BATCH))
        state = _steps(state, (rates[call], damages, *picks), kept, *data)
        state[0][0][0].block_until_ready()
    (first, bias), middle, last = jax.tree.map(np.asarray, state[0])
    first = np.vstack((first[: inputs.shape[1]], summary @ first[inputs.shape[1] :]))
    return ((first, bias), middle, (last[0] * unit, last[1] * unit))


def _damages(covariance: Floats, lags: int, channels: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    """Ways to lose inputs: the matrices that impute them, and which they are."""
    gaussian, size = Gaussian(covariance), lags * channels
    count = min(512, max(16, DAMAGE_VALUES // size**2))
    imputers, absent = np.empty((count, size, size), np.float32), np.zeros((count, lags, channels), bool)
    for imputer, mask, kind in zip(imputers, absent, random.random(count), strict=True):
        share = NETWORK_TOLERANCE * random.random()
        if kind < 0.8:
            mask[
                :,
                random.permutation(channels)[
                    : min(int(NETWORK_TOLERANCE * channels), 1 + int(share**2 / NETWORK_TOLERANCE * channels))
                ],
            ] = True
        elif kind < 0.9:
            mask[lags - int(share * lags) :] = True
        else:
            mask[:] = random.random(mask.shape) < share
        imputer[:] = gaussian.imputer(mask.ravel())
    return imputers, absent.reshape(count, size).astype(np.float64)


@partial(jax.jit, donate_argnums=0)
def _steps(state: Any, draws: Any, kept: jax.Array, *data: jax.Array) -> Any:
    stretched, targets, gain, noise, imputers, summaries = data
    damaged = DAMAGES_A_BATCH * DAMAGED_ROWS

    def step(state: Any, draw: Any) -> Any:
        (layers, moments), (rate, damage, stretch, rows, noisy, *dropped) = state, draw
        inputs = stretched[stretch, rows] + noise[noisy]
        imputed = inputs[:damaged].reshape(DAMAGES_A_BATCH, DAMAGED_ROWS, -1) @ imputers[damage]
        inputs = inputs.at[:damaged].set(imputed.reshape(damaged, -1))
        flags = jnp.pad(jnp.repeat(summaries[damage], DAMAGED_ROWS, 0), ((0, BATCH - damaged), (0, 0)))
        misses = targets[rows] - inputs @ gain

        def loss(layers: Any) -> jax.Array:
            hidden = jax.nn.silu(jnp.hstack((inputs, flags)) @ layers[0][0] + layers[0][1]) * kept[dropped[0]]
            hidden += jax.nn.silu(hidden @ layers[1][0] + layers[1][1]) * kept[dropped[1]]
            return jnp.square(hidden @ layers[2][0] + layers[2][1] - misses).mean()

        slopes = jax.grad(loss)(layers)
        steps, moments = optax.scale_by_adam().update(slopes, moments)
        return (jax.tree.map(lambda w, s: w - rate * (s + WEIGHT_DECAY * w), layers, steps), moments), None

    return jax.lax.scan(step, state, draws)[0]
