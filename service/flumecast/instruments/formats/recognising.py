"""Picks the format of a text log from its first lines."""

import re
from collections.abc import Sequence
from pathlib import Path

from flumecast.instruments.formats.format import LogFormat
from flumecast.instruments.formats.labview import is_labview, labview_format
from flumecast.instruments.formats.nortek import nortek_format
from flumecast.instruments.formats.openfoam import is_openfoam, openfoam_format
from flumecast.instruments.tables.cells import number
from flumecast.instruments.tables.dates import DateOrder
from flumecast.instruments.tables.sniffing import sniff

_LABEL = re.compile(r"([^\W\d]\w*)\s?[:=]\s?")
_LABELLED_ROW = re.compile(rf"(?:{_LABEL.pattern}[-+]?[\d.]+(?:[,;\s]+|$)){{2,}}")
_RATE = re.compile(
    r"\W*(?:sampl\w*|scan)[ _]?(?:rate|freq\w*)\W*(?P<number>\d+(?:[.,]\d+)?)\s*(?P<kilo>k?)(?:Hz|S/s)", re.I
)


def recognise(lines: Sequence[str], path: Path | None, date_order: DateOrder | None) -> LogFormat | None:
    """The format of a log that starts with `lines`; None until they reach its first row."""
    if not lines:
        return None
    if is_labview(lines[0]):
        return labview_format(lines)
    if is_openfoam(lines[0]):
        return openfoam_format(lines)
    if labelled := _labelled_format(lines):
        return labelled
    table = sniff(lines, date_order)
    if table is None:
        return None
    nortek = None if table.labels else nortek_format(table, lines[table.start], path)
    return nortek or LogFormat(table, rate=_stated_rate(lines[: table.start]))


def _labelled_format(lines: Sequence[str]) -> LogFormat | None:
    """Rows such as u:0.1,v:0.2, as Arduinos send them. Two of the last three lines must be such rows."""
    labelled = [line for line in lines[-3:] if _LABELLED_ROW.fullmatch(line.strip())]
    if len(labelled) < 2:
        return None
    table = sniff([_LABEL.sub("", line) for line in lines])
    if table is None:
        return None
    table.labels = _LABEL.findall(labelled[-1])
    return LogFormat(table, clutter=_LABEL)


def _stated_rate(header: Sequence[str]) -> float | None:
    """From a line such as "Sampling rate: 2 kHz"."""
    for line in header:
        if stated := _RATE.match(line):
            rate = number(stated["number"])
            return rate * (1000 if stated["kilo"] else 1) if rate else None
    return None
