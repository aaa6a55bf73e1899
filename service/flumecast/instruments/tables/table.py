"""The one parser of text tables: field files, probe logs and live lines all pass through it."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum

import numpy as np

from flumecast.arrays import Floats
from flumecast.instruments.tables.cells import Clock, DateOrder, is_clock, number, split

ENCODING = "utf-8-sig"
HEAD_LINES = 500  # a table must start within these
COMMENTS = ("#", "%", "//", "!", "```")
DIGIT = re.compile(r"(?<![^\W\d])(?<![\d_])\d")  # one that is no part of a name such as X0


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
        if used[0] < len(row) and row[used[0]] is None and not DIGIT.search(cells[used[0]]):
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
            kind_of(cells[column].removesuffix(self.suffixes.get(column, "")).rstrip())
            for column in used
            if cells[column]
        ]
        right = sum(kind is not Kind.TEXT for kind in kinds)
        if right == len(kinds):  # but not a row of units such as `-,-`, nor pandas's header `,0,1`
            numbered = cells == ["", *map(str, range(len(cells) - 1))]
            return not numbered and any(re.search(r"\d|nan", cells[column], re.I) for column in used)
        return 2 * right >= len(kinds) and (kinds[0] is not Kind.TEXT or bool(DIGIT.search(cells[used[0]])))


def kind_of(cell: str) -> Kind:
    return Kind.NUMBER if number(cell) is not None else Kind.CLOCK if is_clock(cell) else Kind.TEXT


def _is_comment(line: str, cells: list[str]) -> bool:
    return line.lstrip().startswith(COMMENTS) and (
        not cells[0].strip("#") or number(cells[0]) is None or len(cells) < 2
    )


def _has_number(cells: list[str]) -> bool:
    return any(cell and number(cell) is not None for cell in cells)
