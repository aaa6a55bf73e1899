"""One model on one recording of new frames: the trainer's scores, and where and when the error arises."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.errors import FlumecastError
from flumecast.instruments.options import LogOptions
from flumecast.model import Estimates, Model
from flumecast.progress import track
from flumecast_offline.data.damage import examine
from flumecast_offline.data.passes import workspace
from flumecast_offline.data.recording import Recording
from flumecast_offline.data.snapshots import Snapshots
from flumecast_offline.evaluation.playback import Replay, frame_times, logged_signals, replay, simulated_signals
from flumecast_offline.evaluation.scoring import Block, Result, band_ratio, instant_estimates, score

GAPPY_STEPS = 8
RATIOS_A_BLOCK = 20_000


@dataclass(frozen=True)
class Setup:
    """How a recording meets the model."""

    noise: float | None = None  # of simulated probes; by default, what the model was trained for
    seed: int = 0
    clean: bool = True  # leave outliers out of the truth
    condition: str | None = None  # by default, the one that the model recognises most often
    freestream: float | None = None  # the recording's speed, for simulated probes
    logs: tuple[Path, ...] = ()
    log: LogOptions = LogOptions()  # noqa: RUF009 (it is frozen)
    clock_offset: float | None = None


class Breakdown:
    """Square errors by frame and by point, gathered from the blocks on their way to being scored."""

    def __init__(self, model: Model, condition: int) -> None:
        self._model, self._mean = model, model.mean(condition)
        self._by_frame: list[Floats] = []
        self._by_point = np.zeros((3, *model.grid.shape))
        self.exact: list[Floats] = []  # the blocks' own coefficients
        self.ratios: list[Floats] = []  # samples of the error in stated standard deviations

    def add(self, block: Block) -> Block:
        error, spread = self._model.decode(block.estimates) - block.truth, self._model.runtime.spread(block.estimates)
        known = ~np.isnan(error + self._mean)
        alone = self._model.decode(block.instant) - block.truth if block.instant else error
        squares = [np.nan_to_num(np.square(own)) * known for own in (error, spread, alone, block.truth - self._mean)]
        self._by_frame.append(np.column_stack([own.sum((1, 2, 3), np.float64) for own in (*squares, known)]))
        self._by_point += [own.sum(0) for own in (*squares[:2], known)]
        self.exact.append(block.best)
        self.ratios.append(band_ratio(error, spread)[:RATIOS_A_BLOCK].copy())
        return block

    def by_frame(self) -> Floats:
        """The error, the stated error and the error without history `(3, frame)`, over the whole r.m.s. fluctuation."""
        *squares, energy, count = np.vstack(self._by_frame).T
        return np.asarray(np.sqrt(squares / np.where(count * energy.sum(), count * energy.sum(), np.nan) * count.sum()))

    def by_point(self) -> Floats:
        """The r.m.s. error and the stated one `(2, component, y, x)`."""
        return np.asarray(np.sqrt(self._by_point[:2] / np.where(self._by_point[2], self._by_point[2], np.nan)))


@dataclass(frozen=True)
class Evaluation:
    """Fields are rescaled to the training speed if the model has a free-stream channel."""

    name: str
    condition: int
    replay: Replay
    times: Floats  # of the replay's frames, as the recording has them
    time_unit: str | None
    result: Result
    breakdown: Breakdown
    examples: dict[str, tuple[int, Floats, Floats]]  # a frame's number, truth and estimate, by why it was picked
    notes: tuple[str, ...]


def evaluate(model: Model, recording: Recording, setup: Setup, scratch: Path | None = None) -> Evaluation:
    _require_fitting(model, recording, setup)
    notes = list(recording.notes)
    times = frame_times(model, recording, notes)
    with workspace(scratch) as folder:
        snapshots, damage = examine([recording], folder, len(recording), outliers=setup.clean)
        notes.append(f"{damage.describe()}; only measured vectors are scored.")
        if setup.logs:
            signals = logged_signals(model, snapshots, times, setup.logs, setup.log, setup.clock_offset, notes)
        else:
            noise = _training_noise(model, setup) if setup.noise is None else setup.noise
            signals = simulated_signals(model, snapshots, times, noise, setup.freestream, setup.seed)
            notes.append(f"The probes are simulated from the frames, with noise of {noise:.3g}.")
        played = replay(model, signals, times)
        recognised = int(np.bincount(played.estimates.condition).argmax())
        condition = model.conditions.index(setup.condition) if setup.condition else recognised
        speed, breakdown = float(np.median(played.estimates.scale)), Breakdown(model, condition)
        if model.manifest.freestream:
            notes.append(f"The free stream is {speed:.3g} times the training speed; fields are divided by that.")
        played = replace(played, estimates=_slowed(played.estimates, speed))
        result = score(model, map(breakdown.add, _blocks(model, condition, snapshots, played, speed)), condition)
        examples: dict[str, tuple[int, Floats, Floats]] = {}
        for why, row in (
            ("middle", len(played.frames) // 2),
            ("worst", np.nan_to_num(breakdown.by_frame()[0]).argmax()),
        ):
            frame = int(played.frames[row])
            truth = snapshots.measured(range(frame, frame + 1)).reshape(model.grid.shape) / speed
            examples[why] = frame, truth, model.decode(played.estimates[row : row + 1])[0]
    when = recording.times[played.frames]
    name = Path(recording.name).name
    return Evaluation(name, condition, played, when, recording.time_unit, result, breakdown, examples, tuple(notes))


def _require_fitting(model: Model, recording: Recording, setup: Setup) -> None:
    if difference := recording.grid.difference(model.grid):
        raise FlumecastError(f"{recording.name} and the model {model.name} have different grids: {difference}.")
    if setup.condition and setup.condition not in model.conditions:
        raise FlumecastError(f"--condition is {setup.condition!r}; the model knows {', '.join(model.conditions)}.")
    if setup.freestream and (setup.logs or not model.manifest.freestream):
        raise FlumecastError("--freestream feeds a model's free-stream channel when there is no --probe-log to do so.")
    if setup.noise is not None and setup.logs:
        raise FlumecastError("--noise is for simulated probes; a --probe-log has its own.")


def _training_noise(model: Model, setup: Setup) -> float:
    levels = np.array(model.manifest.provenance["noise"], float)
    return float(levels[model.conditions.index(setup.condition)] if setup.condition else levels.mean())


def _slowed(estimates: Estimates, speed: float) -> Estimates:
    """At the training speed. Otherwise the change in the mean flow would count as fluctuation and flatter the score."""
    return replace(estimates, coefficients=estimates.coefficients / speed, scale=estimates.scale / speed)


def _blocks(model: Model, condition: int, snapshots: Snapshots, played: Replay, speed: float) -> Iterator[Block]:
    mean, modes = model.runtime.mean(condition), model.runtime.modes(condition)
    modes = modes.reshape(len(modes), -1)
    inverse = np.linalg.pinv(modes.astype(np.float64) @ modes.T, 1e-11, hermitian=True)
    blocks = snapshots.values.blocks(range(len(snapshots)))
    for rows in track(blocks, "Scoring blocks of frames", len(blocks)):
        own = slice(*played.frames.searchsorted([rows.start, rows.stop]))
        if own.start == own.stop:
            continue
        truth = (snapshots.measured(rows)[played.frames[own] - rows.start] / speed).reshape(-1, *mean.shape)
        truth[:, np.isnan(mean)] = np.nan
        alone = instant_estimates(model, played.samples[own])
        exact = _exact_coefficients((truth - mean).reshape(len(truth), -1), np.isfinite(mean).ravel(), modes, inverse)
        yield Block(truth, played.estimates[own], alone and _slowed(alone, speed), exact)


def _exact_coefficients(fluctuations: Floats, fluid: Bools, modes: Floats, inverse: Floats) -> Floats:
    """Least squares, given the `inverse` of the modes' Gram matrix. Holes are filled from the fit a few times."""
    holes, filled = np.isnan(fluctuations) & fluid, np.nan_to_num(fluctuations)
    coefficients = (filled @ modes.T @ inverse).astype(np.float32)
    rows, cells = np.flatnonzero(holes.any(1)), np.flatnonzero(holes.any(0))
    first, gappy, missing = coefficients[rows], modes[:, cells], holes[np.ix_(rows, cells)]
    for _ in range(GAPPY_STEPS):
        coefficients[rows] = first + (coefficients[rows] @ gappy * missing) @ gappy.T @ inverse
    return np.asarray(coefficients)
