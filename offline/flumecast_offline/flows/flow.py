"""One condition's recordings, cleaned and decomposed once, for any number of models."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.errors import FlumecastError
from flumecast.model import Grid
from flumecast.model.samples.times import usual_step
from flumecast_offline.bases import Basis
from flumecast_offline.bases.pod import extended, pod
from flumecast_offline.data.damage import PROBED_SHARE, examine
from flumecast_offline.data.recording import Recording
from flumecast_offline.data.snapshots import Snapshots
from flumecast_offline.data.timescale import Timescale, timescale
from flumecast_offline.flows.mending import mend
from flumecast_offline.flows.noise_filter import FLAT, signal_rank, truncate
from flumecast_offline.recipe import Recipe

FEWEST_FRAMES = 10
DEFAULT_NOISE = 0.05  # of the r.m.s. fluctuation
DENOISING_RANK = 1000
EVEN_ENOUGH = 0.1  # intervals within this share of a step, such as months or rounded stamps, count as one step


@dataclass(frozen=True)
class Flow:
    name: str
    grid: Grid
    snapshots: Snapshots
    times: Floats  # (frame,), the recordings on one clock, further apart than any memory reaches
    recordings: tuple[range, ...]  # each one's frames
    origins: tuple[float, ...]  # and the time of its first frame on its own clock
    time_unit: str | None
    n_fitted: int  # the frames after these are held out
    pod: Basis  # of the fitted frames
    rank: int  # the modes that were asked of `pod`
    probeable: Bools  # (y, x)
    timescale: Timescale
    notes: tuple[str, ...]

    @property
    def fluid(self) -> Bools:
        """`(y, x)`."""
        return np.asarray(self.snapshots.fluid.reshape(self.grid.shape)[0])

    @property
    def held_out(self) -> range:
        return range(self.n_fitted, len(self.times))

    @cached_property
    def whole_pod(self) -> Basis:
        return extended(self.pod, self.snapshots, self.rank)

    def probe_noise(self, stated: float | None) -> float:
        typical = float(np.sqrt(self.pod.variance[self.snapshots.fluid].mean()))
        return DEFAULT_NOISE * typical if stated is None else stated


def prepare(recordings: Sequence[Recording], recipe: Recipe, folder: Path, rank: int, name: str = "flow") -> Flow:
    """Stage `recordings` in the scratch `folder`, clean them, and find up to `rank` modes of all but the last block."""
    require_alike(recordings)
    first, total = recordings[0], sum(map(len, recordings))
    if total < FEWEST_FRAMES:
        raise FlumecastError(f"The data has {total} frames; training needs {FEWEST_FRAMES} or more.")
    if recipe.probe_rate and first.time_unit is None:
        raise FlumecastError("--probe-rate needs the PIV's own rate, which the data does not state. Give --rate.")
    fitted = fitted_frames(total, recipe.holdout)
    snapshots, damage = examine(recordings, folder, fitted, outliers=recipe.clean == "auto")
    notes = [mend(snapshots, damage, fitted, by_pod=recipe.clean == "auto", seed=recipe.seed)]
    basis = pod(snapshots, fitted, max(rank, DENOISING_RANK * recipe.denoise), recipe.seed)
    if recipe.denoise:
        if kept := signal_rank(basis):
            truncate(snapshots, basis.first(kept))
            basis = pod(snapshots, fitted, rank, recipe.seed)
            notes.append(f"The noise filter (F = {FLAT}) kept {kept} modes; scores are against the filtered frames.")
        else:
            notes.append(f"The noise filter changed nothing: the spectrum is not flat within {len(basis)} modes.")
    times, starts = one_clock([_evened(r.times) for r in recordings]), np.cumsum([0, *map(len, recordings)]).tolist()
    return Flow(
        name=name,
        grid=first.grid,
        snapshots=snapshots,
        times=times,
        recordings=tuple(range(*ends) for ends in pairwise(starts)),
        origins=tuple(float(recording.times[0]) for recording in recordings),
        time_unit=first.time_unit,
        n_fitted=fitted,
        pod=basis,
        rank=rank,
        probeable=damage.fluid & (damage.measured >= PROBED_SHARE * min(fitted, damage.measured.max())),
        timescale=timescale(times[:fitted], basis.coefficients),
        notes=tuple(notes),
    )


def fitted_frames(total: int, holdout: float) -> int:
    return total - max(2, round(holdout * total))


def one_clock(times: Sequence[Floats]) -> Floats:
    """The first recording starts at zero, and each later one long after the one before."""
    gap, start, joined = 4 * sum(t[-1] - t[0] + 1 for t in times), 0.0, []
    for own in times:
        joined.append(own - own[0] + start)
        start = joined[-1][-1] + gap
    return np.concatenate(joined)


def require_alike(recordings: Sequence[Recording]) -> None:
    first = recordings[0]
    for other in recordings[1:]:
        if difference := first.grid.difference(other.grid):
            raise FlumecastError(f"{other.name} and {first.name} cannot train one model: {difference}.")
        if other.time_unit != first.time_unit:
            units = " and ".join(repr(r.time_unit or "frames") for r in (other, first))
            raise FlumecastError(f"{other.name} and {first.name} count time in {units}. Give --rate.")


def _evened(times: Floats) -> Floats:
    step = usual_step(times)
    steps = np.diff(times) / step
    if (np.abs(steps - np.maximum(steps.round(), 1)) > EVEN_ENOUGH).any():
        return times
    return np.concatenate(([0], steps.round().cumsum())) * step
