"""Follows a header that comes again within a log, perhaps with its columns in another order."""

import re
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast.instruments.tables.cells import split, trimmed
from flumecast.instruments.tables.naming import find_labels
from flumecast.instruments.tables.table import Kind, OnFault, TableLayout
from flumecast.instruments.track import Note
from flumecast.labels import SECONDS_IN, conversion, is_time, key, split_unit

_STARTS_WITH_A_WORD = re.compile(r"[\W_]*[^\W\d]")  # a quick test that spares most rows the slow one


@dataclass(frozen=True)
class _Arrangement:
    """A later header's table, and for each of its columns that the first has: its place here, there, and a factor."""

    table: TableLayout
    moves: list[tuple[int, int, float]]


class HeaderFollower:
    """Gives every row in the columns and units of the `first` table. A column that has gone is missing.

    Attributes:
        header: the latest line that changed them; "" while the first header holds.
    """

    def __init__(self, source: str, first: TableLayout, note: Note, has_plain_headers: bool) -> None:
        """Without `has_plain_headers`, the labels are not those of any line, and no header is looked for."""
        self.header = ""
        self._source = source
        self._first = first
        self._note = note
        self._names = set(map(_name, first.labels)) - {""} if has_plain_headers else set()
        self._arrangement: _Arrangement | None = None

    @property
    def table(self) -> TableLayout:
        """That of the rows which come next."""
        return self._arrangement.table if self._arrangement else self._first

    def parse(self, lines: Sequence[str], fault: OnFault) -> tuple[Floats, Ints]:
        """As `TableLayout.parse_numbered`. A header is no fault."""
        if plain := self.table.parse_plain_numbered(lines):
            return self._rearranged(plain[0]), plain[1]
        headers = [index for index, line in enumerate(lines) if self._labels_in(line)]
        all_values = []
        all_indices = []
        for header, stop in pairwise([-1, *headers, len(lines)]):
            if header >= 0:
                self.follow(lines[header])
            values, indices = self._parse_stretch(lines, header + 1, stop, fault)
            all_values.append(values)
            all_indices.append(indices)
        return np.concatenate(all_values), np.concatenate(all_indices)

    def follow(self, line: str) -> None:
        """If `line` is a header, read the next rows by it."""
        labels = self._labels_in(line)
        if not labels or line == self.header:
            return
        moves = _moves(labels, self._first.labels)
        is_as_first = len(labels) == len(self._first.labels) and moves == [(n, n, 1) for n in range(len(labels))]
        if is_as_first:
            self._arrangement = None
            self.header = ""
            return
        self._arrangement = _Arrangement(_rearranged_table(self._first, len(labels), moves), moves)
        self.header = line
        found = {there for _, there, _ in moves}
        gone = [label for column, label in enumerate(self._first.labels) if label and column not in found]
        missing = f" It lacks {', '.join(gone)}, or has another unit for it." if gone else ""
        self._note(f"{self._source}: a new header has other columns, and is followed by name.{missing}")

    def _parse_stretch(self, lines: Sequence[str], start: int, stop: int, fault: OnFault) -> tuple[Floats, Ints]:
        values, indices = self.table.parse_numbered(lines[start:stop], lambda index, why: fault(start + index, why))
        return self._rearranged(values), start + indices

    def _labels_in(self, line: str) -> list[str]:
        """Empty unless at least half of its cells, and more than one, are names from the first header."""
        if not self._names or not _STARTS_WITH_A_WORD.match(line):
            return []
        separator = self._first.separator
        labels = find_labels([line], separator, len(self._first.kinds))
        labels = labels or trimmed(split(line.lstrip("#%!/ "), separator))
        n_known = sum(_name(label) in self._names for label in labels)
        return labels if n_known >= max(min(2, len(self._names)), len(labels) / 2) else []

    def _rearranged(self, values: Floats) -> Floats:
        if self._arrangement is None:
            return values
        as_first = np.full((len(values), len(self._first.kinds)), np.nan)
        for here, there, factor in self._arrangement.moves:
            if there < as_first.shape[1]:  # a header may name more columns than its rows have
                as_first[:, there] = factor * values[:, here]
        return as_first


def _name(label: str) -> str:
    return "time" if is_time(label) else key(split_unit(label)[0])


def _moves(labels: list[str], first_labels: list[str]) -> list[tuple[int, int, float]]:
    """Columns of one name are paired in their order."""
    places: dict[str, deque[int]] = defaultdict(deque)
    for there, label in enumerate(first_labels):
        places[_name(label)].append(there)
    moves = []
    for here, label in enumerate(labels):
        if places[_name(label)]:
            there = places[_name(label)].popleft()
            if factor := _factor(split_unit(label)[1], split_unit(first_labels[there])[1]):
                moves.append((here, there, factor))
    return moves


def _factor(unit: str, first_unit: str) -> float | None:
    if unit in SECONDS_IN and first_unit in SECONDS_IN:
        return SECONDS_IN[unit] / SECONDS_IN[first_unit]
    return conversion(unit, first_unit)


def _rearranged_table(first: TableLayout, width: int, moves: list[tuple[int, int, float]]) -> TableLayout:
    """A column that the first table lacks is not read."""
    table = TableLayout(first.separator, [Kind.TEXT] * width, [""] * width, date_order=first.date_order)
    for here, there, _ in moves:
        if there < len(first.kinds):
            table.kinds[here] = first.kinds[there]
            table.marks[here] = first.marks[there]
            table.suffixes[here] = first.suffixes.get(there, "")
    if set(table.kinds) == {Kind.TEXT}:
        table.kinds[0] = Kind.NUMBER  # the parser needs one, and no move reads it
    return table
