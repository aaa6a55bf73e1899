"""Seven probes that behave like real ones: the error as mounted, once commissioned, and at best.

The first 70% of the frames train. The next 15% give a log with no fields beside it, and the last 15% are scored.
"Paired" is a model trained on the very same instruments beside the PIV, or for a sound rig the first model itself.
"""

import argparse
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr
from scipy.signal import lfilter
from scipy.stats import spearmanr

import flumecast
from flumecast.model import Health, Status
from protocol import NOISE, Case

PROBES = 7
MOVED_CELLS = 2
MOST_TURN = 5  # degrees
GAIN_ERROR = 0.05
MOST_DELAY = 0.08  # periods
LAG = 0.1  # periods
FASTER = 1.1
ADV_EVERY = 4
ADV_NOISE = 3  # times the usual
SPIKE_SHARE = 0.02
CASES = ("ideal", "mounted", "sluggish", "faster", "adv")


@dataclass
class Feed:
    frames: np.ndarray  # those that have a sample
    samples: np.ndarray
    speed: float = 1


class Bench:
    def __init__(self, path, period, folder):
        self.case = case = Case(path)
        case.noise = NOISE * float((case.fields[: case.n_train] - case.mean)[:, case.valid].std(dtype=float))
        self.period = period
        self.folder = folder
        self.data = folder / "train.nc"
        self.middle = (case.n_train + len(case.fields)) // 2
        with xr.open_dataset(path, decode_timedelta=False) as dataset:
            self.times = dataset.time.values
            if not self.data.exists():
                dataset.isel(time=slice(case.n_train)).drop_encoding().to_netcdf(self.data)

    def made(self, name, *command):
        """The model that a command writes, unless it is there already, and how long it took."""
        took = self.folder / f"{name}.seconds"
        if not took.exists():
            before = os.times()
            arguments = [sys.executable, "-m", "flumecast", *map(str, command), "-o", name, "--overwrite"]
            subprocess.run(arguments, cwd=self.folder, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
            after = os.times()
            busy = after.children_user + after.children_system - before.children_user - before.children_system
            took.write_text(f"{after.elapsed - before.elapsed:.0f} s ({busy:.0f} s of CPU)")
        return flumecast.load(self.folder / name), took.read_text()

    def first_model(self, is_adv):
        noise = self.case.noise
        slow = ["--probe-rate", 1 / ADV_EVERY / np.median(np.diff(self.times)), "--noise", ADV_NOISE * noise]
        options = slow if is_adv else ["--noise", noise]
        return self.made("slow" if is_adv else "base", "train", self.data, "--probes", PROBES, *options)

    def log(self, model, feed, rows):
        header = ",".join(["time", *(channel.name for channel in model.channels)])
        table = np.column_stack((self.times[feed.frames] / feed.speed, feed.samples))[rows]
        np.savetxt(self.folder / "log.csv", table, "%.10g", ",", header=header, comments="")
        return "log.csv"

    def at(self, row, column):
        """`(time, component)` between grid points, and inside the grid."""
        height, width = self.case.fields.shape[2:]
        row = np.clip(row, 0, height - 1)
        column = np.clip(column, 0, width - 1)
        corners = [(int(row) + up, int(column) + across) for up in (0, 1) for across in (0, 1)]
        weights = [(1 - abs(row - j)) * (1 - abs(column - i)) for j, i in corners]
        near = [(weight, j, i) for weight, (j, i) in zip(weights, corners, strict=True) if weight > 1e-6]
        return sum(weight * self.case.fields[:, :, j, i].astype(float) for weight, j, i in near)

    def mounted(self, model, random):
        """Misplaced, turned, miscalibrated and, but for the first probe, late."""
        probes = []
        for channel in model.channels[::2]:
            row = np.interp(channel.y, model.y, np.arange(len(model.y)))
            column = np.interp(channel.x, model.x, np.arange(len(model.x)))
            angles = random.uniform(0, 7, 50)
            moves = (self.at(row + MOVED_CELLS * np.sin(a), column + MOVED_CELLS * np.cos(a)) for a in angles)
            values = next(moved for moved in moves if np.isfinite(moved).all())
            turn = np.radians(random.uniform(-MOST_TURN, MOST_TURN))
            values = values @ [[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]
            values = values * random.normal(1, GAIN_ERROR) + random.normal(0, self.case.noise, 2)
            late = random.integers(0, round(MOST_DELAY * self.period) + 1) if probes else 0
            probes.append(values[(np.arange(len(values)) - late).clip(0)])
        return np.hstack(probes)

    def feed(self, name, model, random):
        case = self.case
        frames = np.arange(len(case.fields))
        perfect = model.read_channels(case.fields).astype(float)
        if name == "mounted":
            return Feed(frames, case.noisy(self.mounted(model, random)))
        if name == "sluggish":
            kept = np.exp(-1 / (LAG * self.period))
            return Feed(frames, case.noisy(lfilter([1 - kept], [1, -kept], perfect - perfect[0], axis=0) + perfect[0]))
        if name == "faster":
            return Feed(frames, case.noisy(FASTER * perfect), FASTER)
        if name == "adv":
            spikes = (random.random(perfect.shape) < SPIKE_SHARE) * random.uniform(3, 5, perfect.shape) * perfect.std(0)
            noisy = perfect + random.normal(0, ADV_NOISE * case.noise, perfect.shape)
            spiked = noisy + (frames >= case.n_train)[:, None] * spikes * random.choice([-1, 1], perfect.shape)
            return Feed(frames[::ADV_EVERY], spiked[::ADV_EVERY])
        if name == "clean adv":
            perfect = perfect[::ADV_EVERY]
            return Feed(frames[::ADV_EVERY], perfect + random.normal(0, ADV_NOISE * case.noise, perfect.shape))
        return Feed(frames, case.noisy(perfect))

    def judge(self, model, feed):
        case = self.case
        fed = feed.frames >= case.n_train
        frames = feed.frames[fed]
        estimates = model.estimate(feed.samples[fed], self.times[frames] / feed.speed)[frames >= self.middle]
        truth = feed.speed * case.fields[frames[frames >= self.middle]][:, case.valid]
        misses = model.decode(estimates)[:, case.valid] - truth
        spread = model.runtime.spread(estimates)[:, case.valid]
        return {
            "error": np.sqrt(np.square(misses).mean() / np.square(truth - feed.speed * case.mean[case.valid]).mean()),
            "over stated": np.sqrt(np.square(misses).mean() / np.square(spread).mean()),
            "band": (abs(misses) <= 1.96 * spread).mean(),
            "not ok": (estimates.status > Status.OK).mean(),
            "out of range": (estimates.status >= Status.OUT_OF_RANGE).mean(),
            "rank": spearmanr(np.square(misses).mean(1), estimates.uncertainty).statistic,
        }

    def caught_spikes(self, model, random):
        """The share of spikes of 3 r.m.s. that are set aside, and of the other values."""
        feed = self.feed("clean adv", model, random)
        samples = feed.samples[feed.frames >= self.case.n_train]
        is_spike = random.random(samples.shape) < SPIKE_SHARE
        health = model.estimate(samples + 3 * is_spike * samples.std(0) * random.choice([-1, 1], samples.shape)).health
        return (health[is_spike] == Health.SPIKE).mean(), (health[~is_spike] > Health.OK).mean()

    def row(self, name, seed):
        model, training = self.first_model(name == "adv")
        feed = self.feed(name, model, np.random.default_rng(seed))
        label = f"{name}-{seed}"
        is_early = feed.frames < self.case.n_train
        if name in ("mounted", "sluggish"):
            log = self.log(model, feed, is_early)
            paired, _ = self.made(f"{label}-paired", "train", self.data, "--probe-log", log, "--clock-offset", 0)
            best = self.judge(paired, feed)["error"]
        else:
            clean = self.feed("clean adv" if name == "adv" else "ideal", model, np.random.default_rng(0))
            best = self.judge(model, clean)["error"]
        before = self.judge(model, feed)
        log = self.log(model, feed, ~is_early & (feed.frames < self.middle))
        commissioned, commissioning = self.made(label, "commission", model.path, log)
        after = self.judge(commissioned, feed)
        is_honest = (before["band"] >= 0.88 and before["over stated"] <= 1.3) or before["not ok"] >= 0.8
        is_mended = after["error"] <= 1.05 * best and 0.9 <= after["band"] <= 0.985 and after["out of range"] <= 0.1
        print(
            f"| {name} | {seed} | {before['error']:.3f} | {before['over stated']:.2f} | {before['band']:.0%} "
            f"| {before['not ok']:.0%} | {best:.3f} | {after['error']:.3f}, {after['error'] / best - 1:+.1%} "
            f"| {after['band']:.0%} | {commissioning}, {training} | {is_honest}, {is_mended} |",
            flush=True,
        )
        if name == "ideal":
            print(f"Rank correlation of a frame's uncertainty with its error: {before['rank']:.2f}")
        if name == "adv":
            print(
                "Set aside: {:.1%} of spikes of 3 r.m.s., {:.2%} of the rest".format(
                    *self.caught_spikes(model, np.random.default_rng(seed))
                )
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="time-resolved NetCDF with u and v")
    parser.add_argument("period", type=float, help="of the flow, in frames")
    parser.add_argument("folder", type=Path, help="where the models are kept")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="each is another mounting")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--keep", action="store_true", help="use the models that are in the folder already")
    given = parser.parse_args()
    folder = given.folder.resolve() / given.path.stem
    if not given.keep:
        shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    bench = Bench(given.path, given.period, folder)
    print("| rig | seed | as mounted | over stated | in band | not ok | paired | commissioned | in band ", end="")
    print("| commissioning, training | honest, mended |\n" + "|---" * 11 + "|")
    for name in given.cases:
        for seed in given.seeds if name == "mounted" else given.seeds[:1]:
            bench.row(name, seed)


if __name__ == "__main__":
    main()
