"""What commissioning found of each probe, as tables."""

from flumecast.analysis.pages.contents import ReportTable
from flumecast.analysis.pictures import axis_label
from flumecast_offline.commissioning.outcome import Commissioning, Measured

Columns = dict[str, list[Measured | None]]  # by label, with every probe's value


def findings_tables(found: Commissioning) -> list[ReportTable]:
    """One row a probe. One table of it all would be too wide for a page or a terminal."""
    mounting = _mounting(found)
    calibration = _calibration(found)
    offsets = [", ".join(map(str, probe.offsets.values())) for probe in found.probes]
    tables = [
        ReportTable(
            "calibration",
            "How each probe's readings differ from its description.",
            ("probe", *calibration, "offsets"),
            [(*row, offset) for row, offset in zip(_rows(found, calibration), offsets, strict=True)],
        )
    ]
    if mounting:
        caption = "How each probe's place and timing differ from its description."
        tables.insert(0, ReportTable("findings", caption, ("probe", *mounting), _rows(found, mounting)))
    return tables


def values_table(found: Commissioning) -> ReportTable:
    """One row a number, for programs."""
    rows = [
        (probe.name, label, measured.value, measured.error)
        for label, values in (_mounting(found) | _calibration(found)).items()
        for probe, measured in zip(found.probes, values, strict=True)
        if measured
    ]
    rows += [(name, "offset", each.value, each.error) for probe in found.probes for name, each in probe.offsets.items()]
    columns = ("probe or channel", "quantity", "value", "standard error")
    return ReportTable("values", "The findings as numbers.", columns, rows, shown=False)


def _mounting(found: Commissioning) -> Columns:
    """Each quantity that was asked."""
    probes = found.probes
    time_unit = found.model.time_unit or ""
    columns: Columns = {}
    for number, axis in enumerate("xy"):
        label = axis_label(f"moved in {axis}", found.model.grid.length_unit)
        columns[label] = [probe.shift[number] if probe.shift else None for probe in probes]
    columns["turned (degrees)"] = [probe.angle for probe in probes]
    columns[axis_label("delay", time_unit)] = [probe.delay for probe in probes]
    columns[axis_label("lag", time_unit)] = [probe.lag for probe in probes]
    return {label: values for label, values in columns.items() if any(values)}


def _calibration(found: Commissioning) -> Columns:
    columns: Columns = {"gain (%)": [_percent(probe.gain) for probe in found.probes]}
    if any(probe.noise.value for probe in found.probes):
        columns["noise (%)"] = [_percent(probe.noise) for probe in found.probes]
    return columns


def _percent(share: Measured) -> Measured:
    return Measured(100 * share.value, 100 * share.error)


def _rows(found: Commissioning, columns: Columns) -> list[tuple[str, ...]]:
    return [
        (probe.name, *(str(values[row] or "") for values in columns.values())) for row, probe in enumerate(found.probes)
    ]
