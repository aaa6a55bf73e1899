"""One condition's recordings, cleaned and decomposed once, for any number of models."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.errors import FlumecastError
from flumecast.model import Channel, Geometry, Output
from flumecast_offline.bases.basis import Basis
from flumecast_offline.bases.pod import extended, pod
from flumecast_offline.data.damage import FEWEST_HELD_OUT, PROBED_SHARE, Damage, examine
from flumecast_offline.data.fingerprints import Fingerprints
from flumecast_offline.data.precision import constant_components, lost_fluctuation
from flumecast_offline.data.recording import Recording
from flumecast_offline.data.snapshots import Snapshots
from flumecast_offline.data.timescale import Timescale, frame_timescale
from flumecast_offline.flows.clock import one_clock
from flumecast_offline.flows.mending import mend
from flumecast_offline.flows.noise_filter import FLAT, signal_rank, truncate
from flumecast_offline.flows.options import FlowOptions

ONLY_CONDITION = "flow"  # the name of a flow that was given none
FEWEST_FRAMES = 10  # leaves enough to validate on five blocks and to hold some out
SHORT_BURST = 32  # steps; history seldom reaches further back, so longer bursts cost a model little
DEFAULT_NOISE = 0.05  # of the r.m.s. fluctuation, as in the accuracy protocol
DENOISING_RANK = 1000  # modes searched for the flat part of the spectrum, which can start late


@dataclass(frozen=True)
class Series[Described]:
    """Some numbers that go with each frame."""

    described: tuple[Described, ...]
    values: Floats  # (frame, number), NaN where unknown


@dataclass(frozen=True)
class Flow:
    """Its frames are in scratch files, and can be read only while their workspace is open."""

    name: str
    geometry: Geometry
    snapshots: Snapshots
    times: Floats  # (kept frame,), the recordings on one clock, further apart than any memory reaches
    recordings: tuple[range, ...]  # each one's frames
    origins: tuple[float, ...]  # and the time of its first frame on its own clock
    epochs: tuple[float | None, ...]  # and the date of that clock's zero, as a recording has it
    time_unit: str | None
    n_fitted: int  # the frames after these are held out
    pod: Basis  # of the fitted frames
    rank: int  # the modes that were asked of `pod`
    probeable: Bools  # (point,), where the PIV was good enough to learn a probe from
    timescale: Timescale
    notes: tuple[str, ...]
    fingerprints: Fingerprints | None = None  # of all frames, the held-out ones too
    inputs: Series[Channel] | None = None
    outputs: Series[Output] | None = None
    mean_doubt: Floats | None = None  # (value,), the variance of its mean's error, if it is made up of two others

    @property
    def is_recorded(self) -> bool:
        """Whether its frames were measured, and not made up."""
        return self.mean_doubt is None

    @property
    def fluid(self) -> Bools:
        """`(point,)`."""
        return self.snapshots.fluid[: self.geometry.n_points]

    @property
    def held_out(self) -> range:
        """The frames that are scored."""
        return range(self.n_fitted, len(self.times))

    @cached_property
    def whole_pod(self) -> Basis:
        """Of all frames, the held-out ones too."""
        return extended(self.pod, self.snapshots, self.rank)

    def probe_noise(self, stated: float | None) -> float:
        """The probes' noise in the data's units: as stated, or the default."""
        typical = float(np.sqrt(self.pod.variance[self.snapshots.fluid].mean()))
        return DEFAULT_NOISE * typical if stated is None else stated


def prepare(
    recordings: Sequence[Recording], options: FlowOptions, folder: Path, rank: int, name: str = ONLY_CONDITION
) -> Flow:
    """Stage `recordings` in the scratch `folder`, clean them, and find up to `rank` modes of all but the last block."""
    require_alike(recordings)
    total = sum(map(len, recordings))
    if total < FEWEST_FRAMES:
        raise FlumecastError(f"The data has {total} frames; training needs {FEWEST_FRAMES} or more.")
    cleaning = options.clean == "auto"
    snapshots, damage = examine(recordings, folder, fitted_frames(total, options.holdout), cleaning, one_rate=True)
    _require_usable(recordings, damage)
    n_fitted = damage.n_fitted
    notes = [*damage.selection.notes, *constant_components(recordings[0].grid, damage.sketch.values)]
    notes.append(mend(snapshots, damage, n_fitted, by_pod=cleaning, seed=options.seed))
    basis = pod(snapshots, n_fitted, max(rank, DENOISING_RANK) if options.denoise else rank, options.seed)
    if options.denoise:
        if kept := signal_rank(basis):
            truncate(snapshots, basis.first(kept))
            basis = pod(snapshots, n_fitted, rank, options.seed)
            notes.append(f"The noise filter (F = {FLAT}) kept {kept} modes; scores are against the filtered frames.")
        else:
            notes.append(f"The noise filter changed nothing: the spectrum is not flat within {len(basis)} modes.")

    own_times = [recording.times[kept] for recording, kept in zip(recordings, damage.selection.kept, strict=True)]
    times = one_clock(own_times)
    scale = frame_timescale(times[:n_fitted], basis.coefficients, damage.selection.step)
    if scale.resolved and scale.burst < min(SHORT_BURST, n_fitted / len(recordings) / 4) * scale.step:
        notes.append(
            f"A gap comes after about {round(scale.burst / scale.step) + 1} frames, which limits the history that can "
            "be learnt from them. A probe log that runs through the gaps has no such limit."
        )
    starts = accumulate(map(len, own_times), initial=0)
    often_measured = damage.measured >= PROBED_SHARE * min(n_fitted, int(damage.measured.max()))
    return Flow(
        name=name,
        geometry=recordings[0].grid,
        snapshots=snapshots,
        times=times,
        recordings=tuple(range(start, stop) for start, stop in pairwise(starts)),
        origins=tuple(float(each[0]) for each in own_times),
        epochs=tuple(recording.epoch for recording in recordings),
        time_unit=recordings[0].time_unit,
        n_fitted=n_fitted,
        pod=basis,
        rank=rank,
        probeable=(damage.fluid & often_measured).ravel(),
        timescale=scale,
        notes=tuple(notes),
        fingerprints=Fingerprints.of(damage.sketch, np.concatenate(own_times)),
    )


def _require_usable(recordings: Sequence[Recording], damage: Damage) -> None:
    if (count := len(damage.selection.rows)) < FEWEST_FRAMES:
        causes = " ".join(damage.selection.notes)
        raise FlumecastError(f"{causes} That leaves {count} frames; training needs {FEWEST_FRAMES} or more.")
    if loss := lost_fluctuation(recordings[0].name, recordings[0].grid, damage.sketch.values):
        raise FlumecastError(loss)


def fitted_frames(total: int, holdout: float) -> int:
    """How many of the first frames are fitted."""
    return total - max(FEWEST_HELD_OUT, round(holdout * total))


def require_alike(recordings: Sequence[Recording]) -> None:
    """Refuse recordings that cannot train one model."""
    first, *others = recordings
    for other in others:
        if difference := first.grid.difference(other.grid):
            raise FlumecastError(f"{other.name} and {first.name} cannot train one model: {difference}.")
        if other.time_unit != first.time_unit:
            units = " and ".join(repr(recording.time_unit or "frames") for recording in (other, first))
            raise FlumecastError(f"{other.name} and {first.name} count time in {units}. Give `rate=`.")
