"""Finds the names and units of a table's columns in the lines above it."""

import re
from collections.abc import Sequence

from flumecast.instruments.tables.cells import SEPARATORS, split, trimmed
from flumecast.instruments.tables.table import COMMENTS
from flumecast.labels import is_time, with_unit

HEADER_LINES = 4  # searched above the rows; a Campbell logger writes that many

_UNIT = re.compile(r"|-|\[.*\]|\(.*\)|[mcuµnk]?(s|sec|m|V|A|Pa|N|Hz)|[a-zµ]+/[a-z]+.?\d?|%|°\w?|deg\w*|px|pixels?|dB")
_WIDE_GAPS = (r"\s{2,}", r"(?<=\])\s+")  # between names of several words


def find_labels(lines_above: Sequence[str], separator: str | None, width: int) -> list[str]:
    """The nearest line with a name for each column, joined with a line of units below it; empty if there is none."""
    written = [line for line in lines_above if re.search(r"[^\s,;|]", line)]
    nearest_first = [_header_cells(line, separator, width) for line in reversed(written[-HEADER_LINES:])]
    candidates = [cells for cells in nearest_first if cells]
    named = [cells for cells in candidates if not _are_units(cells)]
    if not named:
        are_names_after_all = candidates and all(cell.isalpha() for cell in candidates[0])  # such as s, V
        return candidates[0] if are_names_after_all else []

    # Loggers add lines of words below the names, so a line that names a time comes before a nearer one.
    names = next((cells for cells in named if any(map(is_time, cells))), named[0])
    below = candidates[: candidates.index(names)]
    units = next((cells for cells in reversed(below) if any(cell and _UNIT.fullmatch(cell) for cell in cells)), [])
    units = [unit.strip("[]()-") for unit in units] + [""] * len(names)
    return [with_unit(name, unit) for name, unit in zip(names, units, strict=False)]


def _header_cells(line: str, separator: str | None, width: int) -> list[str]:
    """A line's cells if there is one for each column. A header need not use the rows' separator."""
    if "=" in line or ": " in line:  # a setting
        return []
    text = line.lstrip("#%!/ ") if line.lstrip().startswith(COMMENTS) else line
    cells = split(text, separator)
    filled = len(trimmed(cells))
    if separator and len(cells) >= width and (filled > width or _are_units(cells)):
        return cells[: max(width, filled)]
    splittings = [cells]
    splittings += [split(text, other) for other in SEPARATORS]
    splittings += [re.split(gap, text.strip()) for gap in _WIDE_GAPS]
    return next((names for names in map(trimmed, splittings) if len(names) == width), [])


def _are_units(cells: list[str]) -> bool:
    return all(map(_UNIT.fullmatch, cells))
