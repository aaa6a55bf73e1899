"""The mean field and outputs at each phase of a cycle."""

from collections.abc import Iterator

import numpy as np

from flumecast.analysis.averages.phases import phasing
from flumecast.analysis.labelled import Labelled, Variable, coordinates_of
from flumecast.analysis.sequence.selection import Census, Selection
from flumecast.analysis.statistics.batches import Batches, Sums, half_width
from flumecast.analysis.statistics.result import CI
from flumecast.analysis.views import Cut, FieldView
from flumecast.arrays import Floats, Ints
from flumecast.errors import FlumecastError
from flumecast.model import Estimates, Model

BINS = 12  # by default; each is then 30 degrees wide, which lowers a sine by 1%
MOST_BINS = 72


def phase_average(
    selection: Selection, on: str, bins: int = BINS, cut: Cut | None = None, frequency: float | None = None
) -> Labelled:
    """Each layer is that of the phase's mean field. Components and outputs have confidence intervals."""
    if not 2 <= bins <= MOST_BINS:
        raise FlumecastError(f"`bins=` is {bins}; it may be 2 to {MOST_BINS}.")
    model = selection.model
    cut = cut or Cut()
    view = FieldView(model, cut)
    if view.needs_frames:
        raise FlumecastError(f"A phase average has no uncertainty layer. Its components have intervals, as u{CI}.")
    census = Census(selection)
    tally = _PhaseTally(model, bins)
    with phasing(selection, on, frequency) as (turns_of, description):
        for frames, durations in selection.trusted(census):
            turns = turns_of(frames)
            known = np.isfinite(turns)
            tally.add(frames.estimates[known], durations[known], np.round(turns[known] * bins).astype(int) % bins)
    if not tally.counts.any():
        raise FlumecastError(f"No trusted frame of that interval has a phase by {description}.")

    components = [name for name in view.grid.components if name in model.components]
    of_doubts = FieldView(model, cut.model_copy(update={"layers": ",".join(components)}))
    fields = []
    doubts = []
    outputs = []
    for mean, doubt in tally.means():
        field, values = np.split(mean, [model.grid.size])
        fields.append(view.cut(field.reshape(model.grid.shape)))
        doubts.append(of_doubts.cut(doubt[: model.grid.size].reshape(model.grid.shape)))
        outputs.append((values, doubt[model.grid.size :]))

    along = ("phase", *view.grid.dimensions)
    units = dict(zip(view.grid.components, view.grid.units, strict=True))
    variables = {
        name: Variable(along, np.array([each[i] for each in fields]), units[name]) for i, name in enumerate(units)
    }
    for index, name in enumerate(components):
        variables[name + CI] = Variable(along, np.array([each[index] for each in doubts]), units[name])
    for output, (mean, doubt) in zip(model.outputs, np.transpose(outputs), strict=True):
        variables[output.name] = Variable(("phase",), mean, output.unit)
        variables[output.name + CI] = Variable(("phase",), doubt, output.unit)
    variables["frames_by_phase"] = Variable(("phase",), tally.counts)
    coordinates = {"phase": Variable(("phase",), 360 * np.arange(bins) / bins, "degree"), **coordinates_of(view.grid)}
    return Labelled(coordinates, variables, census.facts(int(tally.counts.sum())) | {"phase_of": description})


class _PhaseTally:
    """By condition, `(bin, term)`: sums of 1, the scale, the coefficients and the outputs."""

    def __init__(self, model: Model, bins: int) -> None:
        self.counts = np.zeros(bins, int)
        self._model = model
        self._coefficients = slice(2, 2 + model.manifest.n_modes)
        self._batches: Batches[int] = Batches()

    def add(self, estimates: Estimates, durations: Floats, bins: Ints) -> None:
        terms = np.column_stack((np.ones(len(bins)), estimates.scale, estimates.coefficients, estimates.outputs))
        shares = (bins == np.arange(len(self.counts))[:, None]) * durations

        def sums_of(rows: slice) -> Sums[int]:
            conditions = estimates.condition[rows]
            return {
                each: (shares[:, rows] * (conditions == each)) @ terms[rows] for each in np.unique(conditions).tolist()
            }

        self._batches.add(durations, sums_of)
        self.counts += np.bincount(bins, minlength=len(self.counts))

    def means(self) -> Iterator[tuple[Floats, Floats]]:
        """For each bin, the field's values and then the outputs, and the half widths of their intervals."""
        total = self._batches.total()
        merged = np.sum(list(total.values()), 0)
        usual = merged / np.maximum(merged[:, :1], np.finfo(float).tiny)

        def departures(sums: Sums[int]) -> Floats:
            of_batch = np.sum(list(sums.values()), 0)
            return np.asarray((of_batch - of_batch[:, :1] * usual)[:, self._coefficients])

        wobbles = self._batches.wobbles(self._batches.correlation(departures))
        for phase in range(len(self.counts)):
            sums, durations = self._expanded([total, *wobbles], phase)
            duration = np.where(durations[0] > 0, durations[0], np.nan)
            mean = sums[0] / duration
            changes = (sums[1:] - mean * durations[1:]) / duration
            yield mean.astype(np.float32), half_width(list(changes), mean).astype(np.float32)

    def _expanded(self, all_sums: list[Sums[int]], phase: int) -> tuple[Floats, Floats]:
        """`(sums, value + output)`: what each sums to, and for how long it was fluid."""
        totals = np.zeros((len(all_sums), self._model.grid.size + len(self._model.outputs)))
        durations = np.zeros_like(totals)
        for condition in all_sums[0]:
            decoder = self._model.runtime.conditions[condition].decoder
            terms = np.array([sums[condition][phase] for sums in all_sums])
            fields = terms[:, 1:2] * decoder.mean + terms[:, self._coefficients].astype(np.float32) @ decoder.modes
            values = np.hstack((fields, terms[:, self._coefficients.stop :]))
            totals += np.nan_to_num(values)
            durations += terms[:, :1] * np.isfinite(values)
        return totals, durations
