"""The two papers' claims, measured with the recipes in models/. Prints the tables of docs/findings.md."""

import argparse
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from flumecast.model.geometry.derived import vorticity
from flumecast_offline.data.passes import workspace
from flumecast_offline.evaluation.held_out import play_held_out
from flumecast_offline.fitting.candidate import try_recipe
from flumecast_offline.fitting.condition import basis_for
from flumecast_offline.flows.flow import prepare
from flumecast_offline.methods import AEROFOIL_METHODS
from flumecast_offline.readers import ReadOptions, open_recordings
from flumecast_offline.recipe import make_recipe
from flumecast_offline.study.aerofoil import AEROFOIL_PLACEMENTS
from flumecast_offline.study.elm.dimension import basis_errors
from flumecast_offline.study.elm.recovery import ELM_PLACEMENTS, Recoverer
from flumecast_offline.study.elm.recovery_map import CONDITIONING_STEPS, SPARE_CHANNELS

MODELS = Path(__file__).parents[1] / "models"
CHANNELS_A_MODE = (1.25, 1.5, 2, 3)  # the budgets after K and K + 2
L1_K_STAR = 9  # the modes that l1 keeps, in K95s, as in the ELM paper
L1_P_STAR = 18  # and its channels
TURBULENT_SEEDS = 3  # random layouts on the jet and the stall, whose fits are slow


def paper_recipe(name, **changes):
    """The recipe of that name in models/."""
    return make_recipe(MODELS / f"{name}.toml", changes)


@contextmanager
def prepared(path, recipe, *, rank, frames=None, as_vorticity=False):
    """The flow in a file, with `rank` POD modes."""
    (recording,) = open_recordings([path], ReadOptions(frames=frames))
    if as_vorticity:
        fields = vorticity(recording.grid, recording.read(0, len(recording)))[:, None]
        grid = recording.grid.model_copy(update={"components": ("vorticity",), "units": ("",)})
        recording = replace(recording, grid=grid, read=lambda start, stop: fields[start:stop].copy())
    with workspace() as folder:
        yield prepare([recording], recipe, folder, rank, path.stem)


def scores_of(flow, recipe, **changes):
    """On the held-out frames."""
    return try_recipe([flow], make_recipe(recipe, changes)).scores[0]


def print_heading(title, *columns):
    """Start a Markdown table."""
    print(f"\n{title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_row(*cells):
    """Numbers get three digits."""
    print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def by_method(values):
    """One cell for Methods 1, 2 and 3."""
    return " / ".join(f"{value:.3g}" for value in values)


def median_and_range(sizes):
    """One cell for all seeds. A size of None was not reached."""
    sizes = [np.inf if size is None else size for size in sizes]
    low, middle, high = np.percentile(sizes, (0, 50, 100), method="lower")
    return f"{low:g}" if low == high else f"{middle:g} ({low:g} to {high:g})"


def linear_methods(flow, recipe, channel_counts, seeds):
    """Methods 1 to 3 with Q-DEIM and with random layouts. The correlation is the first component's."""
    columns = ("Q-DEIM error", "Q-DEIM correlation", "random error, median", "random layouts that Method 1 wins")
    print_heading(f"{flow.name}: Methods 1 / 2 / 3", "channels", "POD limit", *columns)
    for count in channel_counts:
        recipes = [make_recipe(recipe, {"channels": count, "method": method}) for method in AEROFOIL_METHODS]
        placed = [scores_of(flow, of_method) for of_method in recipes]
        random_errors = [
            [scores_of(flow, of_method, placement="random", seed=seed).error for seed in seeds] for of_method in recipes
        ]
        wins = np.count_nonzero(np.argmin(random_errors, axis=0) == 0)
        print_row(
            count,
            placed[0].limit,
            by_method(scores.error for scores in placed),
            by_method(scores.by_component[flow.geometry.components[0]].correlation for scores in placed),
            by_method(np.median(random_errors, axis=1)),
            f"{wins} of {len(seeds)}",
        )


def refinement(flow, recipe):
    """What the SNN adds to each method."""
    print_heading(f"{flow.name}: error without and with the SNN", "placement", "Method 1", "Method 2", "Method 3")
    for placement in AEROFOIL_PLACEMENTS:
        cells = []
        for method in AEROFOIL_METHODS:
            linear = scores_of(flow, recipe, placement=placement, method=method, refine=None)
            refined = scores_of(flow, recipe, placement=placement, method=method, refine="snn")
            cells.append(f"{linear.error:.3g} to {refined.error:.3f}")
        print_row(placement, *cells)


def basis_sizes(flow, seeds):
    """K95 and K99, as in table 1. Also returns each basis's K95 for each seed."""
    all_errors = basis_errors(flow, paper_recipe("elm-pod"), seeds)
    print_heading(f"{flow.name}: median (range) over seeds", "basis", "K95", "K99", "added modes that raise the error")
    k95 = {}
    for basis in ("pod", "elm-gs", "elm"):
        of_basis = [errors for errors in all_errors if errors.basis == basis]
        k95[basis] = {seed: errors.k95 for errors in of_basis for seed in seeds if errors.seed in (None, seed)}
        rises = np.concatenate([np.diff(errors.running, prepend=1) > 0 for errors in of_basis]).mean()
        print_row(
            basis,
            median_and_range(errors.k95 for errors in of_basis),
            median_and_range(errors.k99 for errors in of_basis),
            f"{rises:.0%}",
        )
    return k95


def budget_cases(flow, recipe_name, k95_by_seed):
    """By placement: for each seed, the cases of all the budgets."""
    cases = defaultdict(list)
    for seed, k95 in k95_by_seed.items():
        recoverer = Recoverer(flow, paper_recipe(recipe_name, seed=seed))
        basis = recoverer.basis(CONDITIONING_STEPS * k95)
        counts = [len(basis), len(basis) + SPARE_CHANNELS, *(round(ratio * len(basis)) for ratio in CHANNELS_A_MODE)]
        for placement in ELM_PLACEMENTS:
            cases[placement].append(list(recoverer.cases(basis, counts, [placement])))
    return cases


def budgets(flow, k95):
    """At K* = 2, as in table 2. Medians are over the seeds of the ELM and of the random layout."""
    cases = {
        "pod": budget_cases(flow, "elm-pod", k95["pod"]),
        "elm-gs": budget_cases(flow, "elm-gs", k95["elm-gs"]),
    }
    measures = {"eps_2": lambda case: case.sparse / case.full, "condition number": lambda case: case.condition_number}
    columns = ("K", f"K + {SPARE_CHANNELS}", *(f"{ratio} K" for ratio in CHANNELS_A_MODE))
    for name, measure in measures.items():
        print_heading(f"{flow.name}: {name} at K* = {CONDITIONING_STEPS}, by channels", "basis", "placement", *columns)
        for basis, placement in product(cases, ELM_PLACEMENTS):
            values = [[measure(case) for case in of_seed] for of_seed in cases[basis][placement]]
            print_row(basis, placement, *np.median(values, axis=0))


def thresholding(flow, k95):
    """Which modes of its library l1 keeps, and its error beside that of l2 on as many leading modes."""
    title = f"{flow.name}: l1 at K* = {L1_K_STAR} and P* = {L1_P_STAR}"
    kept_columns = ("kept", "kept among the leading", "their share of the energy")
    print_heading(title, "basis", "placement", "library", "channels", *kept_columns, "l1 error", "l2 error")
    for basis, placement in product(("pod", "elm-gs"), ("deim", "random")):
        size = k95[basis][0]
        recipe = paper_recipe(
            "elm-l1", basis=basis, placement=placement, channels=L1_P_STAR * size, sparsity=L1_K_STAR * size
        )
        n_library = len(basis_for(recipe, flow, flow.pod, recipe.modes))
        n_kept = min(recipe.sparsity, n_library)
        sparse = try_recipe([flow], make_recipe(recipe, {"modes": n_library, "sparsity": n_kept}))
        plain = scores_of(flow, recipe, method="l2", modes=n_kept, sparsity=None)

        playback = play_held_out(sparse.model, flow, sparse.conditions[0].problem.signals, seed=0)
        coefficients = playback.estimates.coefficients
        leading_share = np.count_nonzero(coefficients[:, :n_kept]) / np.count_nonzero(coefficients)
        energy_share = np.square(coefficients[:, :n_kept]).sum() / np.square(coefficients).sum()
        kept = (n_kept, f"{leading_share:.0%}", f"{energy_share:.1%}")
        print_row(basis, placement, n_library, recipe.channels, *kept, sparse.scores[0].error, plain.error)


def elm_paper(flow, seeds):
    """All the tables for Jayaraman and Al Mamun (2020)."""
    k95 = basis_sizes(flow, seeds)
    budgets(flow, k95)
    thresholding(flow, k95)


def aerofoil_paper(path, channel_counts, seeds, frames=None):
    """The tables for Carter et al. (2021), on a turbulent flow."""
    # Neither flow has noise for the filter to remove: one is simulated, and the other's authors have filtered it.
    recipe = paper_recipe("aerofoil-method1", denoise=False)
    with prepared(path, recipe, rank=channel_counts[-1], frames=frames) as flow:
        linear_methods(flow, recipe, channel_counts, seeds[:TURBULENT_SEEDS])
        refinement(flow, paper_recipe("aerofoil-snn", denoise=False))


def main():
    """Measures each flow that is given."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cylinder", type=Path, help="400 frames of the simulated cylinder, as u and v")
    parser.add_argument("--stall", type=Path, help="the simulated stall, of which every third frame is used")
    parser.add_argument("--jet", type=Path, help="time-resolved PIV of a turbulent flow")
    parser.add_argument("--sst", type=Path, help="sea surface temperature")
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    seeds = range(options.seeds)
    if options.cylinder:
        recipe = paper_recipe("aerofoil-cylinder")
        with prepared(options.cylinder, recipe, rank=40, frames=":151", as_vorticity=True) as flow:
            linear_methods(flow, recipe, (3, 7, 14, 28), seeds)
        with prepared(options.cylinder, paper_recipe("elm-pod"), rank=200) as flow:
            elm_paper(flow, seeds)
    if options.sst:
        with prepared(options.sst, paper_recipe("elm-pod"), rank=260) as flow:
            elm_paper(flow, seeds)
    if options.jet:
        aerofoil_paper(options.jet, (5, 14, 50, 150), seeds)
    if options.stall:
        aerofoil_paper(options.stall, (5, 14, 50, 500), seeds, frames="::3")


if __name__ == "__main__":
    main()
