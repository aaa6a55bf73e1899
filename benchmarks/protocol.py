"""The accuracy protocol: train on the first 70% of frames, score the rest, with probe noise of 5% of the r.m.s."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from flumecast_offline.readers import open_recordings
from flumecast_offline.training import train

TRAIN_SHARE, NOISE = 0.7, 0.05


class Case:
    def __init__(self, path):
        (recording,) = open_recordings([Path(path)])
        self.name, self.fields = Path(path).stem, recording.read(0, len(recording))
        self.n_train = int(TRAIN_SHARE * len(recording))
        self.training = replace(recording, times=recording.times[: self.n_train])
        self.valid = np.isfinite(self.fields).all(0)
        self.mean = self.fields[: self.n_train].mean(0, float).astype("f4")
        self.truth = self.fields[self.n_train :]
        self.noise = NOISE * float(
            (self.fields[: self.n_train : 1 + self.n_train // 2000] - self.mean)[:, self.valid].std()
        )

    def train(self, *others, **recipe):
        """A model of the training frames and those of `others`, and the seconds it took."""
        recordings, started = [case.training for case in (self, *others)], time.perf_counter()
        with tempfile.TemporaryDirectory() as folder:
            model = train(recordings, folder=Path(folder, "model"), say=lambda _: None, noise=self.noise, **recipe)
        return model, time.perf_counter() - started

    def noisy(self, samples):
        return samples + self.noise * np.random.default_rng(0).standard_normal(samples.shape)

    def samples(self, model):
        """At every frame, so that the scored ones have their history."""
        return self.noisy(model.read_channels(self.fields))

    def scored(self, model, samples, t=None):
        return model.estimate(samples, t)[self.n_train :]

    def error(self, fields):
        """R.m.s. error over r.m.s. fluctuation: the mean field alone scores 1."""
        missed, size = (np.square((other - self.truth)[:, self.valid]) for other in (fields, self.mean))
        return float(np.sqrt(np.nansum(missed, dtype=float) / size.sum(dtype=float)))

    def coverage(self, model, frames):
        inside = abs(model.decode(frames) - self.truth) <= 1.96 * model.runtime.spread(frames)
        return float(inside[:, self.valid].mean())
