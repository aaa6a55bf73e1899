"""Finds a table in text: its separator, its first row, what its columns hold and what they are called."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

from flumecast.instruments.tables.cells import DateOrder, decimal_mark, split
from flumecast.instruments.tables.table import COMMENTS, DIGIT, HEAD_LINES, Kind, Table, kind_of
from flumecast.labels import is_time, split_unit

T = TypeVar("T")
SEPARATORS = ("\t", ";", "|", ",", None)  # None: blanks
_SAMPLE_ROWS = 9
_UNIT = re.compile(r"|-|\[.*\]|\(.*\)|[mcuµnk]?(s|sec|m|V|A|Pa|N|Hz)|[a-zµ]+/[a-z]+.?\d?|%|°\w?|deg\w*|px|pixels?|dB")
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]*(?:[eE][-+]?\d+)? ?((?![eE]$)(?:[^\W\d_]|[°%])(?:[^\W\d_]|/){0,5})")
_WIDE_GAPS = (r"\s{2,}", r"(?<=\])\s+")  # between names of several words


def sniff(lines: Sequence[str], date_order: DateOrder | None = None) -> Table | None:
    """Find the table in the first lines of a text; None if they hold none, or none yet."""
    lines = lines[:HEAD_LINES]
    sample: list[str] = []
    for line in reversed(lines):  # the last lines are the surest to be rows
        if DIGIT.search(line) and not line.lstrip().startswith(COMMENTS):
            sample.append(line)
        elif len(sample) > 2 and re.search(r"[^\W\d]", line) and not re.search("nan", line, re.I):
            break
        if len(sample) == _SAMPLE_ROWS:
            break
    separator, rows = _best_split(sample)
    if not rows:
        return None
    if separator == "," and all(re.fullmatch(r"-?\d+,\d+", line.strip()) for line in sample):
        above = [line for line in lines if line.strip() and not DIGIT.match(line.lstrip("- "))]
        if above and len(split(above[-1], None)) == 1 and "," not in above[-1]:  # one name: the comma is decimal
            separator, rows = None, [[line.strip()] for line in sample]
    width = Counter(len(_trimmed(row)) for row in rows).most_common(1)[0][0]
    if separator:  # empty cells at the end of some rows still count
        width = max(len(_trimmed(row)) for row in rows if len(row) == _commonest([len(row) for row in rows]))
    columns = [[row[column] for row in rows if len(row) >= width and row[column]] for column in range(width)]
    suffixes = {index: suffix for index, cells in enumerate(columns) if (suffix := _suffix(cells))}
    for index, suffix in suffixes.items():
        columns[index] = [cell.removesuffix(suffix).rstrip() for cell in columns[index]]
    kinds = [_column_kind(cells) for cells in columns]
    if Kind.NUMBER not in kinds:
        return None
    own = [
        _commonest([mark for cell in cells if (mark := decimal_mark(cell))] or [""]) if kind is Kind.NUMBER else ""
        for cells, kind in zip(columns, kinds, strict=True)
    ]
    usual = _commonest([mark for mark in own if mark] or [""])
    table = Table(separator, kinds, [mark or usual for mark in own], date_order=date_order, suffixes=suffixes)
    start = next((index for index, line in enumerate(lines) if table.is_row(line)), None)
    if start is None:
        return None
    table.start = start
    table.labels = _header(lines[:start], separator, width)
    for index, suffix in suffixes.items() if table.labels else ():
        table.labels[index] = f"{split_unit(table.labels[index])[0]} [{suffix}]"
    if not table.labels and Kind.TEXT in kinds and len(rows) < 3:
        return None  # more likely a greeting, such as "3 probes ready"
    # Named columns that are empty so far may fill later.
    spare = len(table.labels) - width if table.labels else 0
    filled = all(len(row) >= width + spare for row in rows)
    table.kinds += [Kind.NUMBER if filled else Kind.TEXT] * spare
    table.marks += [usual] * spare
    return table


def _best_split(sample: list[str]) -> tuple[str | None, list[list[str]]]:
    """The separator that leaves the fewest broken numbers, and the rows by it that start with a value."""
    best: tuple[tuple[int, int], str | None, list[list[str]]] | None = None
    for separator in SEPARATORS:
        if separator and 2 * sum(separator in line for line in sample) < len(sample):
            continue
        rows = [split(line, separator) for line in sample]
        kinds = [[Kind.NUMBER if _WITH_UNIT.fullmatch(cell) else kind_of(cell) for cell in row] for row in rows]
        broken = sum(
            kind is Kind.TEXT and len(DIGIT.findall(cell))
            for row, own in zip(rows, kinds, strict=True)
            for cell, kind in zip(row, own, strict=True)
        )
        valued = [row for row, own in zip(rows, kinds, strict=True) if own[:1] != [Kind.TEXT] and any(row)]
        if len(rows) > 2 and 2 * len(valued) < len(rows):  # rows that start with a label, but not prose
            valued = [row for row, own in zip(rows, kinds, strict=True) if 2 * own.count(Kind.NUMBER) > len(own)]
        score = (broken, len({len(row) for row in valued}))
        if valued and (best is None or score < best[0]):
            best = (score, separator, valued)
        if best and best[0] == (0, 1):
            break
    return best[1:] if best else (None, [])


def _header(lines: Sequence[str], separator: str | None, width: int) -> list[str]:
    """The nearest line above the rows with a name for each column, joined with a line of units below it."""
    near = [line for line in lines if re.search(r"[^\s,;|]", line)][:-5:-1]
    rows = [cells for line in near if (cells := _header_cells(line, separator, width))]
    named = [cells for cells in rows if not all(map(_UNIT.fullmatch, cells))]
    if not named:
        return rows[0] if rows and all(cell.isalpha() for cell in rows[0]) else []  # names after all, such as s, V
    names = next((cells for cells in named if any(map(is_time, cells))), named[0])  # loggers add lines below the names
    below = rows[: rows.index(names)]
    units = next((cells for cells in reversed(below) if any(cell and _UNIT.fullmatch(cell) for cell in cells)), [])
    units = [unit.strip("[]()-") for unit in units] + [""] * len(names)
    return [f"{name} [{unit}]" if unit else name for name, unit in zip(names, units, strict=False)]


def _header_cells(line: str, separator: str | None, width: int) -> list[str]:
    """A line's cells if there is one for each column. A header need not use the rows' separator."""
    if "=" in line or ": " in line:
        return []
    text = line.lstrip("#%!/ ") if line.lstrip().startswith(COMMENTS) else line
    own = split(text, separator)
    if separator and len(own) >= width and (len(_trimmed(own)) > width or all(map(_UNIT.fullmatch, own))):
        return own[: max(width, len(_trimmed(own)))]
    others = [*(split(text, other) for other in SEPARATORS), *(re.split(gap, text.strip()) for gap in _WIDE_GAPS)]
    return next((_trimmed(cells) for cells in (own, *others) if len(_trimmed(cells)) == width), [])


def _suffix(cells: list[str]) -> str:
    units = {match[1] if (match := _WITH_UNIT.fullmatch(cell)) else "" for cell in cells}
    return units.pop() if len(units) == 1 else ""


def _column_kind(cells: list[str]) -> Kind:
    kinds = Counter(map(kind_of, cells))
    return max(Kind, key=lambda kind: kinds[kind] * (1 if kind is Kind.TEXT else 2))


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]


def _commonest(items: list[T]) -> T:
    return Counter(items).most_common(1)[0][0]
