"""All that a report shows, worked out."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from flumecast.analysis.averages.conditional import conditional_average
from flumecast.analysis.averages.phase_average import phase_average
from flumecast.analysis.averages.phases import MODES, is_marker
from flumecast.analysis.cropping import Crop, CroppedGrid
from flumecast.analysis.labelled import Labelled, Variable
from flumecast.analysis.report.request import ReportRequest
from flumecast.analysis.sequence.selection import Selection
from flumecast.analysis.sequence.signals import Signals
from flumecast.analysis.spectra.spectrum import spectrum
from flumecast.analysis.statistics.comparison import difference, require_comparable
from flumecast.analysis.statistics.interval import interval_statistics
from flumecast.analysis.statistics.result import Statistics
from flumecast.analysis.views import Cut
from flumecast.errors import FlumecastError
from flumecast.model.geometry.derived import has_velocity


@dataclass(frozen=True)
class Findings:
    """In place of a result that could not be had, there is the reason."""

    selection: Selection
    statistics: Statistics
    signals: Signals
    spectra: Labelled | str
    phases: Labelled | str
    conditional: Statistics | None
    change: Statistics | None

    def labelled(self) -> Labelled:
        """All in one. The statistics keep their names, and the others get a word before theirs."""
        whole = CroppedGrid(self.selection.model.grid, Crop())
        result = self.statistics.stack(whole).labelled()
        coordinates = dict(result.coordinates)
        variables = dict(result.variables)
        facts = dict(result.facts)
        parts = {
            "spectrum": self.spectra,
            "phase": self.phases,
            "conditional": self.conditional and self.conditional.stack(whole).labelled(),
            "difference": self.change and self.change.stack(whole).labelled(),
        }
        for word, part in parts.items():
            if isinstance(part, Labelled):
                coordinates |= {_coordinate_name(name, each): each for name, each in part.coordinates.items()}
                variables |= {f"{word}_{name}": each for name, each in part.variables.items()}
                facts |= {f"{word}_{name}": fact for name, fact in part.facts.items() if facts.get(name) != fact}
        return replace(result, coordinates=coordinates, variables=variables, facts=facts)


def find(selection: Selection, against: Selection | None, request: ReportRequest) -> Findings:
    """What is cheap to check is refused before any frame is read."""
    model = selection.model
    outputs = [output.name for output in model.outputs]
    Signals(model, request.point)
    for name in filter(None, (request.phase, request.when)):
        is_marker(selection, name)
    if request.when is None and (request.above, request.below) != (None, None):
        raise FlumecastError("`above=` and `below=` are bounds on the signal that `when=` names.")
    if against:
        require_comparable(model, against.model)

    statistics = interval_statistics(selection).require_frames()
    signals = Signals(model, request.point or [_liveliest_point(statistics)], names=outputs)
    cut = Cut(layers=",".join((*model.components, "vorticity", "swirl"))) if has_velocity(model.grid) else Cut()
    conditional = None
    if request.when:
        conditional = conditional_average(selection, request.when, request.above, request.below).require_frames()
    return Findings(
        selection=selection,
        statistics=statistics,
        signals=signals,
        spectra=_tried(lambda: spectrum(selection, signals, request.resolution), request.point or request.resolution),
        phases=_tried(
            lambda: phase_average(selection, request.phase or MODES, request.bins, cut, request.frequency),
            request.phase or request.frequency,
        ),
        conditional=conditional,
        change=difference(statistics, interval_statistics(against)).require_frames() if against else None,
    )


def _tried(work: Callable[[], Labelled], was_asked_for: object) -> Labelled | str:
    try:
        return work()
    except FlumecastError as error:
        if was_asked_for:
            raise
        return str(error)


def _liveliest_point(statistics: Statistics) -> str:
    """Where most fluctuation is resolved."""
    place = statistics.geometry.positions()[np.nan_to_num(statistics.variances()[1]).argmax()]
    return ",".join(map(repr, place.tolist()))


def _coordinate_name(name: str, coordinate: Variable) -> str:
    return f"point_{name}" if coordinate.dimensions == ("point",) else name
