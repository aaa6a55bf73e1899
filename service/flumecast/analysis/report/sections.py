"""The page of an analysis: its headline, and a section for each finding."""

import math
from collections.abc import Mapping

import numpy as np

from flumecast.analysis.labelled import Fact
from flumecast.analysis.pages.charts import report_look
from flumecast.analysis.pages.contents import Report, ReportFigure, ReportItem
from flumecast.analysis.report import tables, views
from flumecast.analysis.report.findings import Findings
from flumecast.analysis.statistics.result import CI, Statistics
from flumecast.analysis.statistics.unresolved import MEASURED
from flumecast.arrays import Floats
from flumecast.model.geometry.derived import has_velocity

MOSTLY = 0.5  # the headline is good news if more than this is resolved, and more than this of the frames trusted


def analysis_report(found: Findings) -> Report:
    """With its figures drawn."""
    facts = found.statistics.facts
    used = int(facts["frames"])
    left_out = int(facts["untrusted_frames"])
    whole, resolved = (np.nansum(each) for each in found.statistics.variances())
    share = float(resolved / (whole or 1))
    summary = [
        f"{used:,} frames {_when(facts)} are used, of which {facts['degraded_frames']:,} are degraded. "
        f"{left_out:,} were out of range or had no data, and are left out.",
        "The rest of the fluctuation is assumed to be as in training, at this run's speed. The statistics include it.",
    ]
    if share > 1:
        summary[1] = "The method amplifies noise. The excess that it had in training is taken off the statistics."
    if facts["unresolved"] != MEASURED:
        summary.append(f"That part is {facts['unresolved']}.")
    with report_look():
        return Report(
            title=": ".join([f"Analysis of {facts['run']}", *found.selection.marker_names]),
            headline=f"The probes resolve {share:.0%} of the fluctuation's energy",
            good=share > MOSTLY and used > MOSTLY * (used + left_out),
            summary=summary,
            notes=[],
            opening=[],
            sections={
                "Statistics": _statistics(found),
                "Measured or assumed": _shares(found),
                "Comparison": _comparison(found),
                "Spectra": _spectra(found),
                "Phase average": _phases(found),
                "Conditional average": _conditional(found),
                "The run": [tables.frames_table(found.statistics), *tables.markers_table(found.selection)],
            },
        )


def _when(facts: Mapping[str, Fact], side: str = "") -> str:
    """To a thousandth of the interval or better, even in Unix time."""
    start, end = (float(facts[side + name]) for name in ("start", "end"))
    decimals = max(0, 3 - math.floor(math.log10(end - start or 1)))
    return f"from t = {start:.{decimals}f} to {end:.{decimals}f} {facts['time_unit']}".strip()


def _layers(statistics: Statistics, *beginnings: str) -> dict[str, tuple[str, Floats]]:
    chosen = statistics.fields.statistics.items()
    return {name: (each.unit, each.values) for name, each in chosen if name.startswith(beginnings)}


def _statistics(found: Findings) -> list[ReportItem]:
    statistics = found.statistics
    geometry = statistics.geometry
    stresses = "The Reynolds stresses, and the turbulent kinetic energy of the measured components."
    return [
        ReportFigure.of(views.maps(geometry, _layers(statistics, "mean_")), "The mean field."),
        ReportFigure.of(
            views.maps(geometry, _layers(statistics, "stress_", "energy")),
            stresses if has_velocity(geometry) else "The variances and covariances.",
        ),
        tables.statistics_table("statistics", "The outputs, and the virtual probes.", statistics, found.signals),
    ]


def _shares(found: Findings) -> list[ReportItem]:
    statistics = found.statistics
    geometry = statistics.geometry
    layers = statistics.fields.flat()
    shares = {f"resolved share of {name}": layers[f"resolved_share_{name}"] for name in geometry.components}
    doubts = {
        f"± of {kind}_{name}": layers[f"{kind}_{name}{CI}"] for kind in ("mean", "rms") for name in geometry.components
    }
    items: list[ReportItem] = [
        ReportFigure.of(
            views.maps(geometry, shares, limits=(0, 1), channels=found.selection.model.channels),
            "The share of each variance that comes from this run's probes. Where it is low, the statistics repeat the "
            "training flow, and would not show a change.",
        )
    ]
    caption = "Half the width of the 95% confidence intervals. They count correlation in time, and the finite training."
    return [*items, ReportFigure.of(views.maps(geometry, doubts, signed=False), caption)]


def _comparison(found: Findings) -> list[ReportItem]:
    change = found.change
    if change is None:
        return []
    facts = change.facts
    significant = {}
    for name, (unit, values) in _layers(change, "mean_", "rms_").items():
        is_chance = ~(np.abs(values) > change.fields.statistics[name].half_width) & np.isfinite(values)
        share = 1 - is_chance.sum() / max(1, np.isfinite(values).sum())
        significant[f"{name}: {share:.0%} significant"] = unit, np.where(is_chance, 0, values)
    return [
        f"This interval less {facts['other_frames']:,} frames of {facts['other_run']} {_when(facts, 'other_')}. "
        f"Another {facts['other_untrusted_frames']:,} are left out. It shows the change that the probes resolve.",
        ReportFigure.of(
            views.maps(change.geometry, significant, signed=True),
            "The differences, where they exceed their 95% intervals. By chance alone, 5% of the points would.",
        ),
        tables.statistics_table("difference", "The differences.", change, found.signals),
    ]


def _spectra(found: Findings) -> list[ReportItem]:
    spectra = found.spectra
    if isinstance(spectra, str):
        return [spectra]
    signals = tables.charted(found.signals)
    low, high = (spectra.variables[name].values for name in ("ci_low", "ci_high"))
    caption = (
        f"Power spectral densities, from {spectra.facts['segments']:,} Hann segments. With 95% confidence each is "
        f"within {low:.2f} to {high:.2f} times its value. In the green band the model's coherence with frames that it "
        "had not seen was 0.5 or more; outside it, the spectrum is mostly that of training."
    )
    unknown = [] if spectra.facts["unresolved"] == MEASURED else [f"The coherence is {spectra.facts['unresolved']}."]
    figure = ReportFigure.of(views.spectra_charts(spectra, signals), caption)
    return [*unknown, figure, *tables.spectra_tables(spectra, signals)]


def _phases(found: Findings) -> list[ReportItem]:
    phases = found.phases
    if isinstance(phases, str):
        return [phases]
    model = found.selection.model
    geometry = model.grid
    layer = "v" if has_velocity(geometry) else model.components[0]
    items: list[ReportItem] = [
        f"The phase is that of {phases.facts['phase_of']}. {phases.facts['frames']:,} frames have one.",
        ReportFigure.of(views.phase_maps(geometry, phases, layer, about_mean=True), f"The cycle of {layer}."),
    ]
    if has_velocity(geometry):
        figure = views.phase_maps(geometry, phases, "swirl", about_mean=False)
        items.append(ReportFigure.of(figure, "The swirling strength of each phase's mean field, which marks vortices."))
    if model.outputs:
        figure = views.phase_curves(phases, [output.name for output in model.outputs])
        items.append(ReportFigure.of(figure, "The outputs along the cycle, with their 95% intervals."))
    return [*items, tables.phases_table(phases)]


def _conditional(found: Findings) -> list[ReportItem]:
    conditional = found.conditional
    if conditional is None:
        return []
    overall = _layers(found.statistics, "mean_")
    departures = {
        name: (unit, values - overall[name][1]) for name, (unit, values) in _layers(conditional, "mean_").items()
    }
    return [
        f"{conditional.facts['frames']:,} frames are {conditional.facts['where']}.",
        ReportFigure.of(
            views.maps(conditional.geometry, departures, signed=True), "Their mean less that of all frames."
        ),
        tables.statistics_table("conditional", "Their statistics.", conditional, found.signals),
    ]
