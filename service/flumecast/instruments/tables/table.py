"""The one parser of text tables: field files, probe logs and live lines all pass through it."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast.instruments.tables.cells import number, split
from flumecast.instruments.tables.dates import DateOrder, DateReader, is_date_or_time

ENCODING = "utf-8-sig"
HEAD_LINES = 500  # a table must start within these
QUOTED_CHARACTERS = 40  # of a line or a cell, in a message
COMMENTS = ("#", "%", "//", "!", "```")
DIGIT = re.compile(r"(?<![^\W\d])(?<![\d_])\d")  # one that is no part of a name such as X0
SKIPPED_TEXT = "skipped the text"  # how the fault of a line of prose begins
_FLAG_WORDS = {"valid": 1.0, "true": 1.0, "false": 0.0}

OnFault = Callable[[int, str], None]  # gets the index of a line that is not read in full, and why


class Kind(Enum):
    """What a cell or a column holds."""

    NUMBER = "number"
    CLOCK = "clock"  # a date, a time of day or both
    TEXT = "text"


@dataclass
class TableLayout:
    """How a table is laid out. A column of text reads as NaN, and one of dates or times as seconds."""

    separator: str | None  # None: blanks
    kinds: list[Kind]
    marks: list[str]  # each column's decimal mark, if the first rows show one
    start: int = 0  # the index of the first row's line
    labels: list[str] = field(default_factory=list)  # empty if there is no header
    date_order: DateOrder | None = None
    suffixes: dict[int, str] = field(default_factory=dict)  # by column, a unit that is written in every cell
    _date_readers: dict[int, DateReader] = field(default_factory=dict)

    def parse(self, lines: Sequence[str], fault: OnFault) -> Floats:
        """`(row, column)` values. `fault` gets the index of each line that is not read in full, and why."""
        return self.parse_numbered(lines, fault)[0]

    def parse_numbered(self, lines: Sequence[str], fault: OnFault) -> tuple[Floats, Ints]:
        """As `parse`, with the index of each row's line."""
        if plain := self.parse_plain_numbered(lines):
            return plain
        valued = self._valued_columns()
        rows = {index: row for index, line in enumerate(lines) if (row := self._row(line, index, valued, fault))}
        values = np.array(list(rows.values()), float).reshape(len(rows), len(self.kinds))
        values[np.isinf(values)] = np.nan
        return values, np.array(list(rows), int)

    def parse_plain_numbered(self, lines: Sequence[str]) -> tuple[Floats, Ints] | None:
        """As `parse_plain`, with the index of each row's line."""
        values = self.parse_plain(lines)
        if values is None:
            return None
        if len(values) == len(lines):
            return values, np.arange(len(lines))
        indices = [index for index, line in enumerate(lines) if line.strip().strip(self.separator)]
        return (values, np.array(indices)) if len(indices) == len(values) else None

    def parse_plain(self, lines: Sequence[str]) -> Floats | None:
        """The fast way, for rows of nothing but numbers; else None."""
        if not lines or any(kind is not Kind.NUMBER for kind in self.kinds):
            return None
        if "," in self.marks:
            text = "\n".join(lines)
            if self.separator == "," or "." in text:
                return None
            lines = text.replace(",", ".").split("\n")
        if self.separator and lines[0].rstrip("\r\n ").endswith(self.separator):
            lines = [line.rstrip("\r\n " + self.separator) for line in lines]
        if not lines[0].strip():  # numpy warns if all are blank
            return None
        try:
            values = np.loadtxt(lines, delimiter=self.separator, comments=None, ndmin=2)
        except ValueError:
            return None
        fits = values.shape[1] == len(self.kinds) and not np.isinf(values).any()
        return values if fits else None

    def is_row(self, line: str) -> bool:
        """Whether `line` is a row of this table, rather than a title, a header or a comment."""
        cells = split(line, self.separator)
        valued = self._valued_columns()
        if len(cells) <= valued[-1] or _is_blank_or_comment(line, cells) or _has_number(cells[len(self.kinds) :]):
            return False
        kinds = [kind_of(self._without_suffix(column, cells[column])) for column in valued if cells[column]]
        if Kind.TEXT not in kinds:
            is_pandas_header = cells == ["", *map(str, range(len(cells) - 1))]
            is_only_dashes = not any(re.search(r"\d|nan", cells[column], re.I) for column in valued)  # as units are
            return not is_pandas_header and not is_only_dashes
        starts_with_value = kinds[0] is not Kind.TEXT or bool(DIGIT.search(cells[valued[0]]))
        return starts_with_value and 2 * kinds.count(Kind.TEXT) <= len(kinds)

    def _valued_columns(self) -> list[int]:
        return [column for column, kind in enumerate(self.kinds) if kind is not Kind.TEXT]

    def _row(self, line: str, index: int, valued: list[int], fault: OnFault) -> list[float] | None:
        cells = split(line, self.separator)
        if _is_blank_or_comment(line, cells):
            return None
        width = len(self.kinds)
        row = [self._value(column, cell) for column, cell in enumerate(cells[:width])]
        first = valued[0]
        if first < len(row) and row[first] is None and not DIGIT.search(cells[first]):
            fault(index, f"{SKIPPED_TEXT} {line.strip()[:QUOTED_CHARACTERS]!r}")
            return None
        is_too_long = self.kinds[-1] is not Kind.TEXT and _has_number(cells[width:])
        if len(row) <= valued[-1] or is_too_long:
            fault(index, f"skipped a row of {len(cells)} cells among rows of {width}")
            return None
        if None in row:
            fault(index, f"{cells[row.index(None)][:QUOTED_CHARACTERS]!r} is no number, so it counts as missing")
        return [math.nan if value is None else value for value in row] + [math.nan] * (width - len(row))

    def _value(self, column: int, cell: str) -> float | None:
        if self.kinds[column] is Kind.NUMBER:
            return number(self._without_suffix(column, cell), self.marks[column])
        if self.kinds[column] is Kind.CLOCK:
            if column not in self._date_readers:
                self._date_readers[column] = DateReader(self.date_order)
            return self._date_readers[column].seconds(cell)
        return _FLAG_WORDS.get(cell.lower(), math.nan)

    def _without_suffix(self, column: int, cell: str) -> str:
        return cell.removesuffix(self.suffixes.get(column, "")).rstrip()


def kind_of(cell: str) -> Kind:
    """A cell that says that it is missing counts as a number."""
    if number(cell) is not None:
        return Kind.NUMBER
    return Kind.CLOCK if is_date_or_time(cell) else Kind.TEXT


def _is_blank_or_comment(line: str, cells: list[str]) -> bool:
    if not any(cells):
        return True
    if not line.lstrip().startswith(COMMENTS):
        return False
    starts_with_missing_value = len(cells) > 1 and cells[0].strip("#") and number(cells[0]) is not None  # #N/A
    return not starts_with_missing_value


def _has_number(cells: list[str]) -> bool:
    return any(cell and number(cell) is not None for cell in cells)
