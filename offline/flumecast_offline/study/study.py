"""A study of one flow: the fewest probes, the papers' sweeps, and one honest score of the answer.

Every comparison is made on the frames before the block that `train` scores, through one decomposition of them. Only
the answer then meets that block, exactly as it will in `train`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast_offline.data.passes import workspace
from flumecast_offline.data.recording import Recording
from flumecast_offline.fitting.sizing import pod_rank
from flumecast_offline.flows.flow import FEWEST_FRAMES, Flow, fitted_frames, prepare, require_alike
from flumecast_offline.probes.placement.naming import measured_components
from flumecast_offline.recipe import Recipe, make_recipe
from flumecast_offline.study.aerofoil import AerofoilShowcase, make_showcase, sweep_aerofoil
from flumecast_offline.study.bench import CountUnit, RecipeBench, Say
from flumecast_offline.study.comparison import Pipeline, compare_pipelines
from flumecast_offline.study.elm.dimension import BasisErrors, basis_errors
from flumecast_offline.study.elm.recovery import Recoverer
from flumecast_offline.study.elm.recovery_map import RecoveryMap, map_recoveries
from flumecast_offline.study.fewest import CountSearch, find_fewest
from flumecast_offline.study.outcome import RecipeOutcome, measured_field, outcome_of
from flumecast_offline.study.pipelines import rival

ELM_SEEDS = 3  # an ELM's weights are random, so a few curves show their spread


@dataclass(frozen=True)
class ScoredAnswer:
    """The search's choice as `train` makes and scores it."""

    flow: Flow  # of all the frames
    outcome: RecipeOutcome
    truth: Floats  # the frame of the outcome's field


@dataclass(frozen=True)
class Study:
    """All that was found. Its flows' scratch files are gone: their frames can no longer be read."""

    recipe: Recipe
    target: float
    bench: RecipeBench  # on the frames before the final block
    search: CountSearch
    pod_limit: float  # the error with exact coefficients of all the POD modes
    answer: ScoredAnswer
    compared: dict[Pipeline, RecipeOutcome]
    aerofoil_sweep: tuple[RecipeOutcome, ...]
    showcase: AerofoilShowcase | None
    bases: tuple[BasisErrors, ...]  # POD first
    recovery_maps: tuple[RecoveryMap, ...]


def run_study(
    recordings: Sequence[Recording],
    recipe: Recipe,
    ladder: Sequence[int],
    target: float,
    *,
    scratch: Path | None = None,
    say: Say = lambda line: None,
) -> Study:
    """`ladder` holds the counts to try, ascending: of channels if `recipe` counts those, else of probes."""
    require_alike(recordings)
    unit: CountUnit = "probes" if recipe.channels is None else "channels"
    with workspace(scratch) as folder:
        say("[1/6] Cleaning and decomposing")
        flow = _flow_for_comparing(recordings, make_recipe(recipe, {unit: ladder[-1]}), folder)
        bench = RecipeBench(flow, unit)

        say(f"[2/6] Seeking the fewest {unit} for an error of {target:g}")
        search = find_fewest(bench, recipe, ladder, target, say)
        pod_limit = Recoverer(flow, recipe).limit(flow.pod)

        say("[3/6] Comparing methods, bases and placements")
        compared = compare_pipelines(bench, recipe, search, say)

        say("[4/6] Sweeping Methods 1 to 3 and the SNN")
        channels_each = len(measured_components(flow.geometry, recipe.rig)) if unit == "probes" else 1
        aerofoil_sweep = sweep_aerofoil(bench, recipe, [channels_each * count for count in ladder], say)
        showcase = make_showcase(flow, aerofoil_sweep)

        say("[5/6] Sizing the bases and mapping channels against modes")
        bases = basis_errors(flow, recipe, seeds=range(recipe.seed, recipe.seed + ELM_SEEDS))
        recovery_maps = map_recoveries(flow, recipe, bases)

    say("[6/6] Scoring the answer on the final block")
    return Study(
        recipe=recipe,
        target=target,
        bench=bench,
        search=search,
        pod_limit=pod_limit,
        answer=_score_answer(recordings, make_recipe(recipe, {unit: search.best.count}), scratch),
        compared=compared,
        aerofoil_sweep=aerofoil_sweep,
        showcase=showcase,
        bases=tuple(bases),
        recovery_maps=tuple(recovery_maps),
    )


def _flow_for_comparing(recordings: Sequence[Recording], largest: Recipe, folder: Path) -> Flow:
    """With enough POD modes for the `largest` recipe, and for the default pipeline at its count."""
    geometry = recordings[0].grid
    rank = max(pod_rank(largest, geometry), pod_rank(rival(largest), geometry))
    return prepare(_before_final_block(recordings, largest.holdout), largest, folder, rank)


def _before_final_block(recordings: Sequence[Recording], holdout: float) -> list[Recording]:
    total = sum(map(len, recordings))
    frames_left = fitted_frames(total, holdout)
    if frames_left < FEWEST_FRAMES:
        raise FlumecastError(f"The data has {total} frames; a study needs {FEWEST_FRAMES} besides those held out.")
    kept = []
    for recording in recordings:
        if frames_left > 0:
            kept.append(replace(recording, times=recording.times[:frames_left]))
        frames_left -= len(recording)
    return kept


def _score_answer(recordings: Sequence[Recording], recipe: Recipe, scratch: Path | None) -> ScoredAnswer:
    with workspace(scratch) as folder:
        flow = prepare(recordings, recipe, folder, pod_rank(recipe, recordings[0].grid))
        outcome = outcome_of(flow, recipe)
        return ScoredAnswer(flow, outcome, measured_field(flow, outcome.frame))
