"""The tables that both reports have."""

from collections.abc import Sequence

from flumecast.analysis.pages.contents import ReportTable
from flumecast.analysis.pictures import axis_label
from flumecast.model import Channel, Geometry
from flumecast.model.bundle.manifest import Score

ERROR_MEANS = "Error is r.m.s. error over r.m.s. fluctuation: 0 is perfect, and the mean field alone scores 1."
SCORE_COLUMNS = ("error", "correlation", "limit", "error without history", "share inside the 95% band")


def score_cells(score: Score) -> tuple[float, ...]:
    """One for each of `SCORE_COLUMNS`."""
    return score.error, score.correlation, score.limit, score.instant_error, score.coverage


def channel_table(geometry: Geometry, channels: Sequence[Channel]) -> ReportTable:
    """What each channel measures, and where."""
    columns = ("channel", "measures", *(axis_label(axis, geometry.coordinate_unit(axis)) for axis in "xy"))
    rows = [(channel.name, channel.component, channel.x, channel.y) for channel in channels]
    return ReportTable("probes", "The channels, in feed order.", columns, rows, rounded=False)
