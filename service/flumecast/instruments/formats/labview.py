"""LabVIEW's measurement files (.lvm)."""

import math
from collections.abc import Sequence

from flumecast.instruments.formats.format import TIME_LABEL, UNUSED_LABEL, LogFormat
from flumecast.instruments.tables.cells import number, split
from flumecast.instruments.tables.table import Kind, TableLayout
from flumecast.labels import with_unit

_TIME_NAME = "X_Value"  # starts the line of names, which is the header's last


def is_labview(first_line: str) -> bool:
    """Whether a log that starts so is one."""
    return first_line.startswith("LabVIEW Measurement")


def labview_format(lines: Sequence[str]) -> LogFormat | None:
    """None until `lines` reach the first row."""
    start = next((index + 1 for index, line in enumerate(lines) if line.startswith(_TIME_NAME)), len(lines))
    if not any(line.strip() for line in lines[start:]):
        return None
    name_line = lines[start - 1]
    first_row = lines[start]
    separator = name_line[len(_TIME_NAME)]
    header_rows = (split(line, separator) for line in lines[:start])
    settings = {cells[0]: cells[1:] for cells in header_rows if cells}

    names = split(name_line.rstrip(separator), separator)
    labels = _labels(names, settings.get("Y_Unit_Label", []))
    if not split(first_row, separator)[0]:  # written with "X_Columns No"
        labels[0] = UNUSED_LABEL
    kinds = [Kind.TEXT if name == "Comment" else Kind.NUMBER for name in names]
    mark = _decimal_mark(first_row, separator, _setting(settings, "Decimal_Separator"))
    step = number(_setting(settings, "Delta_X"))
    first_time = number(_setting(settings, "X0"))
    return LogFormat(
        TableLayout(separator, kinds, marks=[mark] * len(names), start=start, labels=labels),
        rate=1 / step if step and step > 0 else None,
        start=first_time if first_time and not math.isnan(first_time) else 0.0,
        has_segments=True,
    )


def _setting(settings: dict[str, list[str]], name: str) -> str:
    """Its value for the first channel."""
    return next(iter(settings.get(name, [])), "")


def _labels(names: list[str], channel_units: list[str]) -> list[str]:
    units = ["", *channel_units] + [""] * len(names)
    labels = [with_unit(name, unit) for name, unit in zip(names, units, strict=False)]
    return [TIME_LABEL if label == _TIME_NAME else label for label in labels]


def _decimal_mark(row: str, separator: str, stated_mark: str) -> str:
    before_comment = row.rpartition(separator)[0]
    return "," if separator != "," and ("," in before_comment or "," in stated_mark) else "."
