"""What commissioning found, as sentences and as a report."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from flumecast.analysis.pages import drawing
from flumecast.analysis.pages.charts import RED, report_look
from flumecast.analysis.pages.contents import Report, ReportFigure, ReportItem, ReportKind
from flumecast.errors import listing
from flumecast_offline.commissioning.outcome import SURE, Commissioning, ProbeFinding
from flumecast_offline.report.findings import findings_tables, values_table
from flumecast_offline.report.tables import ERROR_MEANS, channel_table

COMMISSIONING = ReportKind("flumecast commission", ("findings", "calibration", "values", "probes"))


def commissioning_report(found: Commissioning) -> Report:
    """Its summary is what a terminal shows."""
    with report_look():
        opening: list[ReportItem] = [*findings_tables(found), *_map(found)]
    method = [
        "Each ± is one standard error. Where the log shows no departure of some kind in any probe, it is given as 0.",
        f"The errors are foretold from the training flow, since a log has no fields to score against. {ERROR_MEANS}",
    ]
    return Report(
        title=f"Commissioning of {found.described.name}",
        headline=_headline(found),
        good=not any(probe.needs_remounting for probe in found.probes),
        summary=[*_speed(found), *_remounting(found), _settling(found), _timing(found)],
        notes=found.notes,
        opening=opening,
        sections={
            "The model's probes": [channel_table(found.model.grid, found.model.channels)],
            "How to read this": [*method, *found.notes, values_table(found)],
        },
    )


def _headline(found: Commissioning) -> str:
    if not found.is_refitted:
        return "The rig is as the model describes it, so the model is unchanged"
    return (
        f"Refitted: expect an error of {found.error:.2f}, against {found.mounted_error:.2f} without the refit "
        f"and {found.trained_error:.2f} with the probes as described"
    )


def _time(found: Commissioning, value: float) -> str:
    unit = found.model.time_unit
    return f"{value:.3g} {'samples' if unit is None else unit}".strip()


def _speed(found: Commissioning) -> list[str]:
    if not found.speed or found.speed.value == 1:
        return []
    return [f"The flow ran at {found.speed} times the training speed."]


def _remounting(found: Commissioning) -> list[str]:
    advice = [_advice(found, probe) for probe in found.probes if probe.needs_remounting]
    if advice:
        return [*advice, "Commission again after any change to the rig."]
    return ["No probe needs remounting: the refit makes up for what is off."] if found.is_refitted else []


def _advice(found: Commissioning, probe: ProbeFinding) -> str:
    unit = found.model.grid.length_unit
    steps = [
        f"move it by {-shift.value:+.2g} {unit} in {axis}".replace("  ", " ")
        for axis, shift in zip("xy", probe.shift, strict=False)
        if shift.is_sure
    ]
    if probe.angle and probe.angle.is_sure:
        steps.append(f"turn it by {-probe.angle.value:+.1f} degrees")
    for name, timing in (("delay", probe.delay), ("lag", probe.lag)):
        if timing and timing.is_sure and timing.value > 0:
            steps.append(f"remove its {name} of {_time(found, timing.value)}")
    what = listing(steps) if steps else "check its place and its timing, which the log does not tell apart"
    return f"Mending {probe.name} would cut the error by {probe.remount_gain:.0%}: {what}."


def _settling(found: Commissioning) -> str:
    lasted = f"The log lasts {_time(found, found.duration)}"
    if not found.is_refitted:
        return f"{lasted}. A departure within the error bars could have gone unseen."
    if found.settling_duration is None:
        return (
            f"{lasted}. A longer one would narrow the error bars, but the training recording is too short to settle "
            "them. For the rest, take PIV with the probes logging, and use `flumecast pair`."
        )
    if found.settling_duration <= found.duration:
        return f"{lasted}, which is enough: what it leaves open adds under 2% to the error."
    return f"{lasted}. One of {_time(found, found.settling_duration)} would settle the rest, to 2% of the error."


def _timing(found: Commissioning) -> str:
    if all(probe.delay is None for probe in found.probes):
        return "The training frames were not time-resolved, so no delay or lag could be looked for."
    if found.stated_delay:
        return f"All the probes were taken to be {_time(found, found.stated_delay)} later than this, as stated."
    return "A delay that all the probes share cannot be seen in a log, and was taken to be none. State one as `delay=`."


def _map(found: Commissioning) -> list[ReportItem]:
    model = found.described
    places = {channel.probe: channel.place for channel in model.channels if channel.place}
    if not places:
        return []
    figure: Figure = drawing.probe_map(model.grid, model.runtime.fluctuation(), model.channels)
    axes = figure.axes[0]
    for probe in found.probes:
        reached = np.add(places[probe.name], [shift.value for shift in probe.shift])
        width, height = (2 * SURE * shift.error for shift in probe.shift)
        axes.plot(*np.transpose([places[probe.name], reached]), color=RED, linewidth=1.5, zorder=5)
        axes.add_patch(Ellipse(tuple(reached), width, height, fill=False, color=RED, linewidth=1.5, zorder=5))
    return [
        ReportFigure.of(figure, "The probes as described, and in red where they were found, to two standard errors.")
    ]
