"""Nortek's text exports. A Vectrino's rows show their layout; the others list theirs in a .hdr file beside them."""

import re
from pathlib import Path

from flumecast.errors import FlumecastError
from flumecast.instruments.formats.format import TIME_LABEL, UNUSED_LABEL, LogFormat
from flumecast.instruments.tables.table import ENCODING, TableLayout

# Up to three leading columns, the status, then four each of velocity, amplitude, signal-to-noise and correlation.
_VECTRINO_ROW = re.compile(r"\s*(?P<leading>(?:[\d.,]+\s+){1,3})[01]{1,8}(?:(?:\s+-?[\d.,]+){4}(?:\s+\d+){4}){2}\s*")
_LISTED_COLUMNS = re.compile(r"\.dat\]\s*\n((?: *\d+ .*\n?)+)", re.I)
_VELOCITIES = ("u [m/s]", "v [m/s]", "w [m/s]", "w2 [m/s]")
_CORRELATION = "correlation [%]"


def nortek_format(table: TableLayout, first_row: str, path: Path | None) -> LogFormat | None:
    """`table`, which has no header, with its columns named; None if it is not Nortek's."""
    header = _header_beside(path) if path else ""
    if re.search(r"Coordinate system\s+BEAM", header):
        raise FlumecastError(f"{path} holds velocities along the beams. Export it in XYZ coordinates.")
    if vectrino := _VECTRINO_ROW.fullmatch(first_row):
        table.labels = _vectrino_labels(vectrino["leading"].split())
    elif listed := _LISTED_COLUMNS.search(header):
        table.labels = _listed_labels(re.findall(r"^ *\d+ +(\w+)", listed[1], re.M))
    else:
        return None
    rate = re.search(r"Sampling rate\s+([\d.]+) Hz", header)
    return LogFormat(table, rate=float(rate[1]) if rate else None)


def _header_beside(path: Path) -> str:
    for suffix in (".hdr", ".HDR"):
        if path.with_suffix(suffix).is_file():
            return path.with_suffix(suffix).read_text(ENCODING, "replace")
    return ""


def _vectrino_labels(leading_cells: list[str]) -> list[str]:
    """Real headers swap the names of the counter and the status, so these come from the row."""
    leading = [UNUSED_LABEL if cell.isdigit() else TIME_LABEL for cell in leading_cells]
    if leading_cells[-1].isdigit():
        leading[-1] = "counter"
    status = [UNUSED_LABEL]
    amplitudes_and_noise = [UNUSED_LABEL] * 8
    return [*leading, *status, *_VELOCITIES, *amplitudes_and_noise, *[_CORRELATION] * 4]


def _listed_labels(quantities: list[str]) -> list[str]:
    velocities = iter(_VELOCITIES)
    labels = []
    for quantity in quantities:
        if quantity == "Velocity":
            labels.append(next(velocities, UNUSED_LABEL))
        else:
            labels.append(_CORRELATION if quantity == "Correlation" else UNUSED_LABEL)
    return labels
