"""A study of one flow: the fewest probes, the papers' sweeps, and one honest score of the answer.

Every comparison is made on the frames before the block that `train` scores, through one decomposition of them. Only
the answer then meets that block, exactly as it will in `train`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast_offline.data.passes import workspace
from flumecast_offline.data.recording import Recording
from flumecast_offline.fitting.sizing import pod_rank
from flumecast_offline.flows.flow import FEWEST_FRAMES, Flow, fitted_frames, prepare, require_alike
from flumecast_offline.methods import AEROFOIL_METHODS
from flumecast_offline.probes.placement.naming import measured_components
from flumecast_offline.probes.placement.options import Installed, Rig
from flumecast_offline.recipe import Recipe
from flumecast_offline.study.bench import Bench, Outcome, Unit, outcome_of, rival, varied
from flumecast_offline.study.dimension import SUPPLIED, Dimension, dimensions
from flumecast_offline.study.fewest import Search, find_fewest
from flumecast_offline.study.recovery import Recoverer, RecoveryMap, basis_settings, map_recovery

Say = Callable[[str], None]
PAPER_PLACEMENTS = ("qdeim", "random")
COMPARED_PLACEMENTS = ("auto", "qdeim", "deim", "random")
COMPARED = (
    *((method, "pod") for method in ("auto", *AEROFOIL_METHODS, "l2", "l1")),
    ("l2", "elm-gs"), ("l1", "elm-gs"), ("l2", "elm"), ("auto", SUPPLIED), ("l2", SUPPLIED),
)  # fmt: skip
MOST_COMPARED_CHANNELS = 32
MOST_SNN_CHANNELS, SNN_RUNGS = 16, 3
SEEDS = 3


@dataclass(frozen=True)
class Showcase:
    """The aerofoil paper's pipelines at one count, with the truth that they estimate."""

    outcomes: tuple[Outcome, ...]
    truth: Floats  # (component, y, x), the frame of the outcomes' fields
    limit: Floats  # that frame from its exact POD coefficients
    singular_values: Floats  # of the exact coefficients


@dataclass(frozen=True)
class Answer:
    """The search's choice as `train` makes and scores it."""

    flow: Flow
    outcome: Outcome
    truth: Floats  # (component, y, x), the frame of the outcome's field


@dataclass(frozen=True)
class Study:
    """Its flows' scratch files are gone: their frames can no longer be read."""

    recipe: Recipe
    target: float
    bench: Bench
    search: Search
    floor: float  # the error with exact coefficients of all the POD modes
    answer: Answer
    compared: dict[tuple[str, str, str], Outcome]  # by method, basis and placement, all at one count
    paper: tuple[Outcome, ...]
    showcase: Showcase | None
    dimensions: tuple[Dimension, ...]
    maps: tuple[RecoveryMap, ...]


def run_study(
    recordings: Sequence[Recording],
    recipe: Recipe,
    ladder: Sequence[int],
    target: float,
    scratch: Path | None = None,
    say: Say = lambda note: None,
) -> Study:
    """`ladder` holds the counts to try, ascending: of channels if `recipe` counts those, else of probes."""
    require_alike(recordings)
    unit: Unit = "probes" if recipe.channels is None else "channels"
    with workspace(scratch) as folder:
        say("[1/6] Cleaning and decomposing")
        largest = varied(recipe, **{unit: ladder[-1]})
        rank = max(_rank(recordings, own) for own in (largest, rival(largest)))
        bench = Bench(prepare(_before_scored_block(recordings, recipe), recipe, folder, rank), unit)
        say(f"[2/6] Seeking the fewest {unit} for an error of {target:g}")
        search = find_fewest(bench, recipe, ladder, target, say)
        floor = Recoverer(bench.flow, recipe).limit(bench.flow.pod)
        say("[3/6] Comparing methods, bases and placements")
        compared = _compare(bench, recipe, search, say)
        say("[4/6] Sweeping Methods 1 to 3 and the SNN")
        width = len(measured_components(bench.flow.geometry, recipe.rig)) if unit == "probes" else 1
        paper = _paper_sweep(bench, recipe, [width * count for count in ladder], say)
        showcase = _showcase(bench.flow, paper)
        say("[5/6] Sizing the bases and mapping channels against modes")
        sizes = dimensions(bench.flow, recipe, range(recipe.seed, recipe.seed + SEEDS))
        mapped = [size for size in sizes if size.basis != "elm" and size.seed in (None, recipe.seed)]
        maps = [map_recovery(bench.flow, recipe, size) for size in mapped]
    say("[6/6] Scoring the answer on the final block")
    answer = _answer(recordings, varied(recipe, **{unit: search.best.count}), scratch)
    return Study(recipe, target, bench, search, floor, answer, compared, paper, showcase, tuple(sizes), tuple(maps))


def _rank(recordings: Sequence[Recording], recipe: Recipe) -> int:
    grid = recordings[0].grid
    return pod_rank(recipe, grid)


def _before_scored_block(recordings: Sequence[Recording], recipe: Recipe) -> list[Recording]:
    total = sum(map(len, recordings))
    left, kept = fitted_frames(total, recipe.holdout), []
    if left < FEWEST_FRAMES:
        raise FlumecastError(f"The data has {total} frames; a study needs {FEWEST_FRAMES} besides those held out.")
    for recording in recordings:
        if left > 0:
            kept.append(replace(recording, times=recording.times[:left]))
        left -= len(recording)
    return kept


def _frame(flow: Flow, frame: int) -> Floats:
    return flow.snapshots.measured(range(frame, frame + 1)).reshape(flow.geometry.shape)


def _answer(recordings: Sequence[Recording], recipe: Recipe, scratch: Path | None) -> Answer:
    with workspace(scratch) as folder:
        flow = prepare(recordings, recipe, folder, _rank(recordings, recipe))
        outcome = outcome_of(flow, recipe)
        return Answer(flow, outcome, _frame(flow, outcome.frame))


def _compare(bench: Bench, recipe: Recipe, search: Search, say: Say) -> dict[tuple[str, str, str], Outcome]:
    """At the answer's count, or at a smaller one if that would be slow."""
    small = [own for own in search.tried if len(own.channels) <= MOST_COMPARED_CHANNELS] or search.tried[:1]
    count = min(small[-1].count, search.best.count)
    placed = bench.attempt(rival(recipe, effort=0), count)
    compared = {}
    for method, basis in COMPARED if placed else ():
        if basis == SUPPLIED and not recipe.basis_file:
            continue
        say(f"  {method} on {basis} with {bench.named(count)}")
        own = rival(recipe, method=method, effort=0, **basis_settings(basis, recipe))
        for placement in COMPARED_PLACEMENTS:
            if placed and placement == "auto" and own != rival(recipe, effort=0):
                # Placing is the slow part, so the other methods read the probes that `auto` chose for itself.
                outcome = bench.attempt(varied(own, rig=_as_installed(placed)), 0)
            else:
                outcome = bench.attempt(varied(own, placement=placement), count)
            if outcome:
                compared[method, basis, placement] = outcome
    return compared


def _as_installed(outcome: Outcome) -> Rig:
    probes = (
        {"x": c.x, "y": c.y, "angle": c.angle, "components": [c.component], "name": c.probe} for c in outcome.channels
    )
    return Rig(installed=tuple(map(Installed.model_validate, probes)))


def _paper_sweep(bench: Bench, recipe: Recipe, ladder: Sequence[int], say: Say) -> tuple[Outcome, ...]:
    def sweep(counts: Sequence[int], refine: str | None) -> list[Outcome]:
        found = []
        for count, placement in product(counts, PAPER_PLACEMENTS):
            say(f"  {count}-channel layouts, {placement}{', with the SNN' * bool(refine)}")
            pipelines = (
                rival(recipe, method=method, placement=placement, refine=refine) for method in AEROFOIL_METHODS
            )
            found += [outcome for own in pipelines if (outcome := bench.attempt(own, count, "channels"))]
        return found

    linear = sweep(ladder, None)
    refined = _small_counts(linear)[-SNN_RUNGS:] if recipe.effort else []
    return (*linear, *sweep(refined, "snn"))


def _small_counts(outcomes: Sequence[Outcome]) -> list[int]:
    return sorted(
        {own.count for own in [*outcomes[:1], *(o for o in outcomes if len(o.channels) <= MOST_SNN_CHANNELS)]}
    )


def _showcase(flow: Flow, paper: Sequence[Outcome]) -> Showcase | None:
    if not paper:
        return None
    count = _small_counts(paper)[-1]
    outcomes = tuple(outcome for outcome in paper if outcome.count == count)
    basis, frame = flow.pod.first(outcomes[0].modes), outcomes[0].frame
    exact = flow.snapshots.project(flow.held_out, basis.mean, basis.modes)
    limit = np.where(flow.snapshots.fluid, basis.mean + exact[frame - flow.n_fitted] @ basis.modes, np.nan)
    return Showcase(outcomes, _frame(flow, frame), limit.reshape(flow.geometry.shape), np.linalg.svdvals(exact))
