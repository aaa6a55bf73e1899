"""Played frames beside their truth, a block at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from flumecast.arrays import Floats, Ints
from flumecast.model import Estimates, Model
from flumecast.progress import track
from flumecast_offline.data.snapshots import Snapshots
from flumecast_offline.evaluation.playback import Playback, instant_estimates


@dataclass(frozen=True)
class Block:
    """Some frames to score, at the training speed."""

    truth: Floats  # (frame, *shape), NaN where not measured
    estimates: Estimates
    instant: Estimates | None  # from each sample alone; None for a model without history
    exact: Floats  # (frame, mode), the coefficients of the truth itself


def blocks_of(
    model: Model,
    snapshots: Snapshots,
    frames: range,
    playback: Playback,
    exact: Callable[[Ints, Floats], Floats],
    speed: float = 1,
) -> Iterator[Block]:
    """Those of `frames` that were played. `exact(frames, truth)` gives their own coefficients.

    `speed` is that of the frames over the training speed.
    """
    pieces = snapshots.values.blocks(frames)
    for piece in track(pieces, "Scoring blocks of frames", len(pieces)):
        rows = slice(*playback.frames.searchsorted([piece.start, piece.stop]))
        played = playback.frames[rows]
        if not len(played):
            continue
        truth = snapshots.measured(piece)[played - piece.start].reshape(-1, *model.grid.shape)
        if speed != 1:
            truth /= speed
        instant = instant_estimates(model, playback.samples[rows])
        yield Block(
            truth=truth,
            estimates=slowed(playback.estimates[rows], speed),
            instant=None if instant is None else slowed(instant, speed),
            exact=exact(played, truth),
        )


def slowed(estimates: Estimates, speed: float) -> Estimates:
    """At the training speed. Otherwise the change in the mean flow would count as fluctuation and flatter the score."""
    return replace(estimates, coefficients=estimates.coefficients / speed, scale=estimates.scale / speed)
