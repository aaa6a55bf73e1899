"""A study of one flow: the fewest probes, the papers' sweeps, and one honest score of the answer.

Every comparison is made on the frames before the block that `train` scores, through one decomposition of them. Only
the answer then meets that block, exactly as it will in `train`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model import Geometry
from flumecast_offline.data.passes import workspace
from flumecast_offline.data.recording import Recording
from flumecast_offline.fitting.sizing import pod_rank
from flumecast_offline.flows.flow import FEWEST_FRAMES, ONLY_CONDITION, Flow, fitted_frames, prepare, require_alike
from flumecast_offline.probes.placement.kinds import measured_components
from flumecast_offline.recipe import Recipe, make_recipe
from flumecast_offline.study.aerofoil import AerofoilShowcase, make_showcase, sweep_aerofoil
from flumecast_offline.study.bench import CountUnit, RecipeBench, Say
from flumecast_offline.study.columns import rank_columns
from flumecast_offline.study.comparison import Pipeline, compare_pipelines
from flumecast_offline.study.elm.dimension import BasisErrors, basis_errors
from flumecast_offline.study.elm.recovery import Recoverer
from flumecast_offline.study.elm.recovery_map import RecoveryMap, map_recoveries
from flumecast_offline.study.fewest import CountSearch, find_fewest
from flumecast_offline.study.outcome import RecipeOutcome, measured_field, outcome_of
from flumecast_offline.study.pipelines import rival, with_perfect_probes

ELM_SEEDS = 3  # an ELM's weights are random, so a few curves show their spread


@dataclass(frozen=True)
class ScoredAnswer:
    """The search's choice as `train` makes and scores it."""

    flows: tuple[Flow, ...]  # of all the frames, one a condition
    outcome: RecipeOutcome
    truth: Floats  # the frame of the outcome's field

    @property
    def flow(self) -> Flow:
        """The condition that the outcome shows."""
        return self.flows[self.outcome.condition]


@dataclass(frozen=True)
class Study:
    """All that was found. Its flows' scratch files are gone: their frames can no longer be read.

    The comparison and the papers' sweeps are of the first condition. A study of probe logs has no places to compare.
    """

    recipe: Recipe
    target: float
    bench: RecipeBench  # on the frames before the final block
    rival_bench: RecipeBench  # the same, or one of the first condition alone
    search: CountSearch
    pod_limit: float  # the error with exact coefficients of all the POD modes
    answer: ScoredAnswer
    bases: tuple[BasisErrors, ...]  # POD first
    notes: tuple[str, ...]  # on the probe logs
    compared: dict[Pipeline, RecipeOutcome]
    aerofoil_sweep: tuple[RecipeOutcome, ...]
    showcase: AerofoilShowcase | None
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
    """`ladder` holds the counts to try, ascending: of its logs' columns, or channels or probes as `recipe` counts."""
    require_alike(recordings)
    _require_trainable(recordings, recipe)
    unit: CountUnit = "columns" if recipe.probe_logs else "probes" if recipe.channels is None else "channels"
    places_probes = unit != "columns"
    notes: list[str] = []
    with workspace(scratch) as folder:
        say("[1/6] Cleaning and decomposing")
        largest = make_recipe(recipe, {unit: ladder[-1]}) if places_probes else recipe
        earlier, for_earlier = _before_final_block(recordings, largest)
        flows = _prepare(earlier, for_earlier, folder, _rank_for_comparing(largest, recordings[0].grid))
        columns = () if places_probes else rank_columns(flows, for_earlier, ladder[-1], notes.append)
        bench = RecipeBench(flows, unit, columns)
        rival_bench = bench if len(flows) == 1 else RecipeBench(flows[:1], unit)

        say(f"[2/6] Seeking the fewest {unit} for an error of {target:g}")
        counts = ladder if places_probes else sorted({min(count, len(columns)) for count in ladder})
        search = find_fewest(bench, for_earlier, counts, target, say)
        pod_limit = max(Recoverer(flow, recipe).limit(flow.pod) for flow in flows)

        say("[3/6] Comparing methods, bases and placements")
        compared = compare_pipelines(rival_bench, largest, search, say) if places_probes else {}

        say("[4/6] Sweeping Methods 1 to 3 and the SNN")
        perfect = with_perfect_probes(largest)
        channels_each = len(measured_components(bench.flow.geometry, recipe.rig)) if unit == "probes" else 1
        channel_counts = [channels_each * count for count in ladder]
        aerofoil_sweep = sweep_aerofoil(rival_bench, perfect, channel_counts, say) if places_probes else ()
        showcase = make_showcase(bench.flow, aerofoil_sweep)

        say("[5/6] Sizing the bases and mapping channels against modes")
        bases = basis_errors(bench.flow, recipe, seeds=range(recipe.seed, recipe.seed + ELM_SEEDS))
        recovery_maps = map_recoveries(bench.flow, perfect, bases) if places_probes else []

    say("[6/6] Scoring the answer on the final block")
    return Study(
        recipe=recipe,
        target=target,
        bench=bench,
        rival_bench=rival_bench,
        search=search,
        pod_limit=pod_limit,
        answer=_score_answer(recordings, bench.counted(recipe, search.best.count), scratch),
        bases=tuple(bases),
        notes=tuple(notes),
        compared=compared,
        aerofoil_sweep=aerofoil_sweep,
        showcase=showcase,
        recovery_maps=tuple(recovery_maps),
    )


def _require_trainable(recordings: Sequence[Recording], recipe: Recipe) -> None:
    """What `train` would refuse of the answer."""
    if recipe.probe_rate and recordings[0].time_unit is None:
        raise FlumecastError("`probe_rate=` needs the PIV's own rate, which the data does not state. Give `rate=`.")
    if recipe.inputs or recipe.output_definitions:
        raise FlumecastError("A study compares fields from probes alone. Inputs and outputs are for `flumecast train`.")
    for name, given in (("condition labels", recipe.conditions), ("probe logs", recipe.probe_logs)):
        if given and len(given) != len(recordings):
            raise FlumecastError(f"There are {len(given)} {name} for {len(recordings)} recordings; give one each.")


def _rank_for_comparing(largest: Recipe, geometry: Geometry) -> int:
    """Enough POD modes for the `largest` recipe, and for the default pipeline at its count."""
    return max(pod_rank(recipe, geometry) for recipe in (largest, rival(largest), rival(with_perfect_probes(largest))))


def _by_condition(recipe: Recipe, n_recordings: int) -> dict[str, list[int]]:
    """The numbers of each condition's recordings."""
    labels = recipe.conditions or (ONLY_CONDITION,) * n_recordings
    return {name: [number for number, label in enumerate(labels) if label == name] for name in labels}


def _prepare(recordings: Sequence[Recording], recipe: Recipe, folder: Path, rank: int) -> tuple[Flow, ...]:
    return tuple(
        prepare([recordings[number] for number in numbers], recipe, folder, rank, name)
        for name, numbers in _by_condition(recipe, len(recordings)).items()
    )


def _before_final_block(recordings: Sequence[Recording], recipe: Recipe) -> tuple[list[Recording], Recipe]:
    """Each condition's earlier frames, and the recipe without the labels and logs of recordings that have none."""
    counts: dict[int, int] = {}
    for numbers in _by_condition(recipe, len(recordings)).values():
        total = sum(len(recordings[number]) for number in numbers)
        frames_left = fitted_frames(total, recipe.holdout)
        if frames_left < FEWEST_FRAMES:
            raise FlumecastError(f"The data has {total} frames; a study needs {FEWEST_FRAMES} besides those held out.")
        for number in numbers:
            counts[number] = frames_left
            frames_left -= len(recordings[number])
    kept = [number for number in sorted(counts) if counts[number] > 0]
    one_each = {"conditions": recipe.conditions, "probe_logs": recipe.probe_logs}
    return (
        [replace(recordings[number], times=recordings[number].times[: counts[number]]) for number in kept],
        make_recipe(recipe, {name: [given[number] for number in kept] for name, given in one_each.items() if given}),
    )


def _score_answer(recordings: Sequence[Recording], recipe: Recipe, scratch: Path | None) -> ScoredAnswer:
    with workspace(scratch) as folder:
        flows = _prepare(recordings, recipe, folder, pod_rank(recipe, recordings[0].grid))
        outcome = outcome_of(flows, recipe)
        return ScoredAnswer(flows, outcome, measured_field(flows[outcome.condition], outcome.frame))
