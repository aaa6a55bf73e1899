"""The two papers' claims, measured with the recipes in models/. Prints the tables of docs/findings.md."""

import argparse
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from flumecast.model.geometry.derived import vorticity
from flumecast_offline.data.passes import workspace
from flumecast_offline.evaluation.held_out import play_held_out
from flumecast_offline.fitting.candidate import try_recipe
from flumecast_offline.flows.flow import prepare
from flumecast_offline.methods import AEROFOIL_METHODS
from flumecast_offline.readers import ReadOptions, open_recordings
from flumecast_offline.recipe import make_recipe
from flumecast_offline.study.bench import varied
from flumecast_offline.study.dimension import dimensions
from flumecast_offline.study.recovery import PLACEMENTS, Recoverer

MODELS = Path(__file__).parents[1] / "models"
CHANNELS_A_MODE = (1, 1.25, 1.5, 2, 3)


def recipe(name, **changes):
    return make_recipe(MODELS / f"{name}.toml", changes)


@contextmanager
def prepared(path, settings, rank, frames=None, as_vorticity=False):
    (recording,) = open_recordings([path], ReadOptions(frames=frames))
    if as_vorticity:
        fields = vorticity(recording.grid, recording.read(0, len(recording)))[:, None]
        grid = recording.grid.model_copy(update={"components": ("vorticity",), "units": ("",)})
        recording = replace(recording, grid=grid, read=lambda start, stop: fields[start:stop].copy())
    with workspace() as folder:
        yield prepare([recording], settings, folder, rank, path.stem)


def heading(title, *columns):
    print(f"\n{title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def score(flow, settings, **changes):
    return try_recipe([flow], varied(settings, **changes)).scores[0]


def linear_methods(flow, settings, counts, seeds):
    """Each cell holds Methods 1, 2 and 3. The correlation is the first component's."""
    columns = ("Q-DEIM error", "Q-DEIM correlation", "random error, median", "random layouts that Method 1 wins")
    heading(f"{flow.name}: Methods 1 / 2 / 3", "channels", "POD limit", *columns)
    for count in counts:
        placed = [score(flow, settings, channels=count, method=method) for method in AEROFOIL_METHODS]
        random = [
            [
                score(flow, settings, channels=count, method=method, placement="random", seed=seed).error
                for seed in seeds
            ]
            for method in AEROFOIL_METHODS
        ]
        correlations = [result.by_component[flow.geometry.components[0]].correlation for result in placed]
        triples = [result.error for result in placed], correlations, np.median(random, 1)
        wins = f"{np.count_nonzero(np.argmin(random, 0) == 0)} of {len(seeds)}"
        row(count, placed[0].limit, *(" / ".join(f"{value:.3g}" for value in triple) for triple in triples), wins)


def refinement(flow, settings):
    heading(f"{flow.name}: error without and with the SNN", "placement", "Method 1", "Method 2", "Method 3")
    for placement in ("qdeim", "random"):
        errors = [
            [score(flow, settings, placement=placement, method=method, refine=refine).error for refine in (None, "snn")]
            for method in AEROFOIL_METHODS
        ]
        row(placement, *(f"{before:.3g} to {after:.3f}" for before, after in errors))


def spread(values):
    values = [np.inf if value is None else value for value in values]
    low, middle, high = np.percentile(values, (0, 50, 100), method="lower")
    return f"{low:g}" if low == high else f"{middle:g} ({low:g} to {high:g})"


def sizes(flow, seeds):
    """Also returns each basis's K95 for each seed."""
    found, k95 = dimensions(flow, recipe("elm-pod"), seeds), {}
    heading(f"{flow.name}: median (range) over seeds", "basis", "K95", "K99", "added modes that raise the error")
    for basis in ("pod", "elm-gs", "elm"):
        own = [size for size in found if size.basis == basis]
        k95[basis] = {seed: own[seed % len(own)].k95 for seed in seeds}
        rises = np.concatenate([np.diff(size.running, prepend=1) > 0 for size in own]).mean()
        row(basis, spread(size.k95 for size in own), spread(size.k99 for size in own), f"{rises:.0%}")
    return k95


def budgets(flow, k95):
    """At K* = 2, as in table 2. Medians are over the seeds of the ELM and of the random layout."""
    tables = {"eps_2": [], "condition number": []}
    for basis, name in (("pod", "elm-pod"), ("elm-gs", "elm-gs")):
        cases = {}
        for seed, size in k95[basis].items():
            recoverer = Recoverer(flow, recipe(name, seed=seed))
            modes = recoverer.basis(2 * size)
            counts = [len(modes), len(modes) + 2, *(round(ratio * len(modes)) for ratio in CHANNELS_A_MODE[1:])]
            for index, case in enumerate(recoverer.cases(modes, counts)):
                cases.setdefault(case.placement, {}).setdefault(index % len(counts), []).append(case)
        for placement in PLACEMENTS:
            columns = cases[placement].values()
            tables["eps_2"].append(
                (basis, placement, *(np.median([c.sparse / c.full for c in own]) for own in columns))
            )
            tables["condition number"].append(
                (basis, placement, *(np.median([c.condition for c in own]) for own in columns))
            )
    for title, rows in tables.items():
        ratios = (f"{ratio} K" for ratio in CHANNELS_A_MODE[1:])
        heading(f"{flow.name}: {title} at K* = 2, by channels", "basis", "placement", "K", "K + 2", *ratios)
        for cells in rows:
            row(*cells)


def thresholding(flow, k95):
    columns = (
        "library",
        "channels",
        "kept",
        "kept among the leading",
        "their share of the energy",
        "l1 error",
        "l2 error",
    )
    heading(f"{flow.name}: l1 at K* = 9 and P* = 18", "basis", "placement", *columns)
    for basis, placement in product(("pod", "elm-gs"), ("deim", "random")):
        size = k95[basis][0]
        settings = recipe("elm-l1", basis=basis, placement=placement, channels=18 * size, sparsity=9 * size)
        library = len(Recoverer(flow, settings).basis(settings.modes))
        kept = min(settings.sparsity, library)
        trial = try_recipe([flow], varied(settings, modes=library, sparsity=kept))
        coefficients = play_held_out(trial.model, flow, trial.conditions[0].problem.signals, 0).estimates.coefficients
        leading = np.count_nonzero(coefficients[:, :kept]) / np.count_nonzero(coefficients)
        energy = np.square(coefficients[:, :kept]).sum() / np.square(coefficients).sum()
        plain = score(flow, settings, method="l2", modes=kept, sparsity=None)
        shares = f"{leading:.0%}", f"{energy:.1%}"
        row(basis, placement, library, settings.channels, kept, *shares, trial.scores[0].error, plain.error)


def elm_paper(flow, seeds):
    k95 = sizes(flow, seeds)
    budgets(flow, k95)
    thresholding(flow, k95)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cylinder", type=Path, help="400 frames of the simulated cylinder, as u and v")
    parser.add_argument("--stall", type=Path, help="the simulated stall, of which every third frame is used")
    parser.add_argument("--jet", type=Path, help="time-resolved PIV of a turbulent flow")
    parser.add_argument("--sst", type=Path, help="sea surface temperature")
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    seeds = range(options.seeds)
    if options.cylinder:
        with prepared(options.cylinder, recipe("aerofoil-cylinder"), 40, ":151", as_vorticity=True) as flow:
            linear_methods(flow, recipe("aerofoil-cylinder"), (3, 7, 14, 28), seeds)
        with prepared(options.cylinder, recipe("elm-pod"), 200) as flow:
            elm_paper(flow, seeds)
    if options.sst:
        with prepared(options.sst, recipe("elm-pod"), 260) as flow:
            elm_paper(flow, seeds)
    # Neither has noise for the filter to remove: one is simulated, and the other's authors have filtered it.
    settings = recipe("aerofoil-method1", denoise=False)
    for path, frames, counts in ((options.jet, None, (5, 14, 50, 150)), (options.stall, "::3", (5, 14, 50, 500))):
        if path:
            with prepared(path, settings, counts[-1], frames) as flow:
                linear_methods(flow, settings, counts, seeds[:3])
                refinement(flow, recipe("aerofoil-snn", denoise=False))


if __name__ == "__main__":
    main()
