"""The one parser of text tables: field files, probe logs and live lines all pass through it."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import TypeVar

import numpy as np

from flumecast.model.arrays import Floats
from flumecast_offline.logs.cells import Clock, DateOrder, decimal_mark, is_clock, number, split
from flumecast_offline.logs.labels import split_unit

T = TypeVar("T")
ENCODING = "utf-8-sig"
HEAD_LINES = 500  # a table must start within these
SEPARATORS = ("\t", ";", "|", ",", None)  # None: blanks
COMMENTS = ("#", "%", "//", "!", "```")
_SAMPLE_ROWS = 9
_DIGIT = re.compile(r"(?<![^\W\d])(?<![\d_])\d")  # one that is no part of a name such as X0
_UNIT = re.compile(r"|-|\[.*\]|\(.*\)|[mcuµnk]?(s|sec|m|V|A|Pa|N|Hz)|[a-zµ]+/[a-z]+.?\d?|%|°\w?|deg\w*|px|pixels?|dB")
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]*(?:[eE][-+]?\d+)? ?((?![eE]$)(?:[^\W\d_]|[°%])(?:[^\W\d_]|/){0,5})")


class Kind(Enum):
    NUMBER = "number"
    CLOCK = "clock"
    TEXT = "text"


@dataclass
class Table:
    """How a table is laid out. A column of text reads as NaN, and one of dates or times as seconds."""

    separator: str | None
    kinds: list[Kind]
    marks: list[str]  # each column's decimal mark, if the first rows show one
    start: int = 0  # the index of the first row's line
    labels: list[str] = field(default_factory=list)  # empty if there is no header
    date_order: DateOrder | None = None
    suffixes: dict[int, str] = field(default_factory=dict)  # by column, a unit that is written in every cell
    _clocks: dict[int, Clock] = field(default_factory=dict)

    def parse(self, lines: Sequence[str], fault: Callable[[int, str], None]) -> Floats:
        """`(row, column)` values. `fault` gets the index of each line that is not read in full, and why."""
        values = self.parse_plain(lines)
        if values is None:
            rows = [row for index, line in enumerate(lines) if (row := self._row(line, index, fault))]
            values = np.array(rows, float).reshape(len(rows), len(self.kinds))
            values[np.isinf(values)] = np.nan
        return values

    def parse_plain(self, lines: Sequence[str]) -> Floats | None:
        """The fast way, for rows of nothing but numbers; else None."""
        if any(kind is not Kind.NUMBER for kind in self.kinds) or not any(line.strip() for line in lines[:3]):
            return None
        if "," in self.marks:
            if self.separator == "," or "." in (text := "\n".join(lines)):
                return None
            lines = text.replace(",", ".").split("\n")
        if self.separator and lines[0].rstrip("\r\n ").endswith(self.separator):
            lines = [line.rstrip("\r\n " + self.separator) for line in lines]
        try:
            values = np.loadtxt(lines, delimiter=self.separator, comments=None, ndmin=2) if lines[0].strip() else None
        except ValueError:
            return None
        fits = values is not None and values.shape[1] == len(self.kinds) and not np.isinf(values).any()
        return values if fits else None

    def _row(self, line: str, index: int, fault: Callable[[int, str], None]) -> list[float] | None:
        cells = split(line, self.separator)
        if not any(cells) or _is_comment(line, cells):
            return None
        row = [self._value(column, cell) for column, cell in enumerate(cells[: len(self.kinds)])]
        used = [column for column, kind in enumerate(self.kinds) if kind is not Kind.TEXT]
        if used[0] < len(row) and row[used[0]] is None and not _DIGIT.search(cells[used[0]]):
            fault(index, f"skipped the text {line.strip()[:40]!r}")
        elif len(row) <= used[-1] or (self.kinds[-1] is not Kind.TEXT and _has_number(cells[len(row) :])):
            fault(index, f"skipped a row of {len(cells)} cells among rows of {len(self.kinds)}")
        else:
            if None in row:
                fault(index, f"{cells[row.index(None)][:40]!r} is no number, so it counts as missing")
            return [math.nan if value is None else value for value in row] + [math.nan] * (len(self.kinds) - len(row))
        return None

    def _value(self, column: int, cell: str) -> float | None:
        if self.kinds[column] is Kind.NUMBER:
            return number(cell.removesuffix(self.suffixes.get(column, "")).rstrip(), self.marks[column])
        if self.kinds[column] is Kind.CLOCK:
            return self._clocks.setdefault(column, Clock(self.date_order)).seconds(cell)
        return {"valid": 1.0, "true": 1.0, "false": 0.0}.get(cell.lower(), math.nan)

    def is_row(self, line: str) -> bool:
        cells = split(line, self.separator)
        used = [column for column, kind in enumerate(self.kinds) if kind is not Kind.TEXT]
        if (
            len(cells) <= used[-1]
            or not any(cells)
            or _is_comment(line, cells)
            or _has_number(cells[len(self.kinds) :])
        ):
            return False
        kinds = [
            _kind(cells[column].removesuffix(self.suffixes.get(column, "")).rstrip())
            for column in used
            if cells[column]
        ]
        right = sum(kind is not Kind.TEXT for kind in kinds)
        if right == len(kinds):  # but not a row of units such as `-,-`, nor pandas's header `,0,1`
            numbered = cells == ["", *map(str, range(len(cells) - 1))]
            return not numbered and any(re.search(r"\d|nan", cells[column], re.I) for column in used)
        return 2 * right >= len(kinds) and (kinds[0] is not Kind.TEXT or bool(_DIGIT.search(cells[used[0]])))


def sniff(lines: Sequence[str], date_order: DateOrder | None = None) -> Table | None:
    """Find the table in the first lines of a text; None if they hold none, or none yet."""
    lines = lines[:HEAD_LINES]
    sample: list[str] = []
    for line in reversed(lines):  # the last lines are the surest to be rows
        if _DIGIT.search(line) and not line.lstrip().startswith(COMMENTS):
            sample.append(line)
        elif len(sample) > 2 and re.search(r"[^\W\d]", line) and not re.search("nan", line, re.I):
            break
        if len(sample) == _SAMPLE_ROWS:
            break
    separator, rows = _best_split(sample)
    if not rows:
        return None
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
        kinds = [[Kind.NUMBER if _WITH_UNIT.fullmatch(cell) else _kind(cell) for cell in row] for row in rows]
        broken = sum(
            kind is Kind.TEXT and len(_DIGIT.findall(cell))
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
    units: list[str] = []
    for line in [line for line in lines if re.search(r"[^\s,;|]", line)][:-5:-1]:
        text = line.lstrip("#%!/ ").rstrip("\r\n") if line.lstrip().startswith(COMMENTS) else line
        splits = [split(text, s) for s in (separator, *SEPARATORS)] + [re.split(r"\s{2,}", text.strip())]
        if separator and len(splits[0]) >= width and not units and all(map(_UNIT.fullmatch, splits[0])):
            units = splits[0]
            continue
        fitting = [_trimmed(cells) for cells in splits if len(_trimmed(cells)) == width]
        if separator and len(_trimmed(splits[0])) > width:
            fitting.insert(0, _trimmed(splits[0]))
        if not fitting or "=" in line or fitting[0][0].endswith(":"):
            continue
        if not units and all(map(_UNIT.fullmatch, fitting[0])):
            units = fitting[0]
            continue
        units = [unit.strip("[]()") for unit in units] + [""] * len(fitting[0])
        return [f"{name} [{unit}]" if unit.strip("-") else name for name, unit in zip(fitting[0], units, strict=False)]
    return units if all(unit.isalpha() for unit in units) else []  # names after all, such as s, V


def _kind(cell: str) -> Kind:
    return Kind.NUMBER if number(cell) is not None else Kind.CLOCK if is_clock(cell) else Kind.TEXT


def _suffix(cells: list[str]) -> str:
    units = {match[1] if (match := _WITH_UNIT.fullmatch(cell)) else "" for cell in cells}
    return units.pop() if len(units) == 1 else ""


def _column_kind(cells: list[str]) -> Kind:
    kinds = Counter(map(_kind, cells))
    return max(Kind, key=lambda kind: kinds[kind] * (1 if kind is Kind.TEXT else 2))


def _is_comment(line: str, cells: list[str]) -> bool:
    return line.lstrip().startswith(COMMENTS) and (
        not cells[0].strip("#") or number(cells[0]) is None or len(cells) < 2
    )


def _has_number(cells: list[str]) -> bool:
    return any(cell and number(cell) is not None for cell in cells)


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]


def _commonest(items: list[T]) -> T:
    return Counter(items).most_common(1)[0][0]
