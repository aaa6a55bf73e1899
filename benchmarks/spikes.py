"""Spikes of 3 r.m.s. at an ADV's rate: the share that is caught, beside the best that any linear test could do.

The best test predicts each value from the rest of the model's window, knows the spikes' size, and has its threshold set
on the scored samples. It is fitted to the training frames, and again as an oracle to all of them.
"""

import argparse

import numpy as np

from flumecast.model import Health
from flumecast_offline import train
from protocol import Case
from rig import ADV_EVERY, ADV_NOISE, PROBES, SPIKE_SHARE

SIZE = 3  # in r.m.s.
DRAWS = 40  # of the noise and the spikes
OTHER_FALSE_ALARMS = (0.001, 0.002, 0.005)
RIDGE = 0.03  # of an input's variance


def caught(model, perfect, noise, random):
    """The shares of the spikes and of the other values that the model sets aside."""
    spikes = []
    others = []
    for draw in range(DRAWS):
        samples = perfect[draw % ADV_EVERY :: ADV_EVERY]
        samples = samples + random.normal(0, noise, samples.shape)
        is_spike = random.random(samples.shape) < SPIKE_SHARE
        jumps = SIZE * is_spike * samples.std(0) * random.choice([-1, 1], samples.shape)
        health = model.estimate(samples + jumps).health
        spikes.append(health[is_spike] == Health.SPIKE)
        others.append(health[~is_spike] > Health.OK)
    return np.concatenate(spikes).mean(), np.concatenate(others).mean()


def best_caught(windows, n_channels, fitted, scored, false_alarms):
    """`windows` `(draw, frame, input)` are standardised. One share for each rate of `false_alarms`."""
    seen = np.vstack(windows[:, fitted])
    precision = np.linalg.inv(seen.T @ seen / len(seen) + RIDGE * np.eye(seen.shape[1]))
    unseen = np.vstack(windows[:, scored])
    misses = (unseen @ precision / precision.diagonal())[:, :n_channels]
    size = SIZE * unseen[:, :n_channels].std(0)

    def likelihood_ratio(values):
        return (abs(values) * size - size**2 / 2) / misses.var(0)

    spiked = likelihood_ratio(np.vstack((misses + size, misses - size)))
    return [(spiked > np.quantile(likelihood_ratio(misses), 1 - rate)).mean() for rate in false_alarms]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", help="time-resolved NetCDF with u and v")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    random = np.random.default_rng(given.seed)
    case = Case(given.path)
    noise = ADV_NOISE * case.noise
    frame_rate = 1 / np.median(np.diff(case.training.times))
    model = train([case.training], probes=PROBES, noise=noise, probe_rate=frame_rate / ADV_EVERY, effort=0)
    perfect = model.read_channels(case.fields)
    share, false_alarms = caught(model, perfect[case.n_train :], noise, random)
    print(f"The model sets aside {share:.0%} of the spikes and {false_alarms:.3%} of the other values.")

    lags = np.round(np.array(model.manifest.memory.lags) * frame_rate).astype(int)
    noisy = perfect + random.normal(0, noise, (DRAWS, *perfect.shape))
    standardised = (noisy - noisy.mean((0, 1))) / noisy.std((0, 1))
    windows = np.concatenate([np.roll(standardised, lag, 1) for lag in lags], 2)
    rates = (false_alarms, *OTHER_FALSE_ALARMS)
    for name, end in (("Fitted to the training frames", case.n_train), ("As an oracle", None)):
        shares = best_caught(windows, perfect.shape[1], slice(lags[-1], end), slice(case.n_train, None), rates)
        print(f"{name}:", ", ".join(f"{each:.0%} at {rate:.3%}" for each, rate in zip(shares, rates, strict=True)))


if __name__ == "__main__":
    main()
