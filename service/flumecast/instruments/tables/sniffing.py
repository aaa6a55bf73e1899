"""Finds a table in text: its separator, its first row and what its columns hold."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from flumecast.instruments.tables.cells import SEPARATORS, decimal_mark, split, trimmed
from flumecast.instruments.tables.dates import DateOrder
from flumecast.instruments.tables.naming import find_labels
from flumecast.instruments.tables.table import COMMENTS, DIGIT, HEAD_LINES, Kind, TableLayout, kind_of
from flumecast.labels import split_unit, with_unit

SAMPLE_ROWS = 9  # the layout is judged from this many, since each is split in every way
CONVINCING_ROWS = 3  # fewer lines with digits and words could be prose, such as "3 probes ready"

_NUMBER_WITH_UNIT = re.compile(
    r"[-+]?\d[\d.,]*(?:[eE][-+]?\d+)? ?(?P<unit>(?![eE]$)(?:[^\W\d_]|[°%])(?:[^\W\d_]|/){0,5})"
)
_LETTER = re.compile(r"[^\W\d]")

Cells = list[str]


def sniff(lines: Sequence[str], date_order: DateOrder | None = None) -> TableLayout | None:
    """Find the table in the first lines of a text; None if they hold none, or none yet."""
    lines = lines[:HEAD_LINES]
    sample = _likely_rows(lines)
    separator, rows = _best_split(sample)
    if not rows:
        return None
    if separator == "," and _is_one_column_of_decimal_commas(lines, sample):
        separator = None
        rows = [[line.strip()] for line in sample]

    table = _layout(rows, separator, date_order)
    if Kind.NUMBER not in table.kinds:
        return None
    start = next((index for index, line in enumerate(lines) if table.is_row(line)), None)
    if start is None:
        return None
    table.start = start
    table.labels = find_labels(lines[:start], separator, len(table.kinds))
    if table.labels:
        _fit_to_labels(table, rows)
    elif Kind.TEXT in table.kinds and len(rows) < CONVINCING_ROWS:
        return None
    return table


def _likely_rows(lines: Sequence[str]) -> list[str]:
    """The last lines with digits, which are the surest to be rows, back to a line of words."""
    sample: list[str] = []
    for line in reversed(lines):
        if DIGIT.search(line) and not line.lstrip().startswith(COMMENTS):
            sample.append(line)
        elif len(sample) >= CONVINCING_ROWS and _LETTER.search(line) and not re.search("nan", line, re.I):
            break
        if len(sample) == SAMPLE_ROWS:
            break
    return sample


def _best_split(sample: list[str]) -> tuple[str | None, list[Cells]]:
    """The separator that leaves the fewest broken numbers, then the fewest lengths of row; and the rows by it."""
    best: tuple[str | None, list[Cells]] = (None, [])
    best_flaws = None
    for separator in SEPARATORS:
        if separator and 2 * sum(separator in line for line in sample) < len(sample):
            continue
        rows = [split(line, separator) for line in sample]
        kinds = [[Kind.NUMBER if _NUMBER_WITH_UNIT.fullmatch(cell) else kind_of(cell) for cell in row] for row in rows]
        valued = _rows_of_values(rows, kinds)
        flaws = (_digits_in_text(rows, kinds), len({len(row) for row in valued}))
        if valued and (best_flaws is None or flaws < best_flaws):
            best = (separator, valued)
            best_flaws = flaws
        if best_flaws == (0, 1):
            break
    return best


def _rows_of_values(rows: list[Cells], kinds: list[list[Kind]]) -> list[Cells]:
    """Those that start with a value; or, if most start with a label, those that are mostly numbers."""
    pairs = list(zip(rows, kinds, strict=True))
    valued = [row for row, row_kinds in pairs if any(row) and row_kinds[0] is not Kind.TEXT]
    if len(rows) >= CONVINCING_ROWS and 2 * len(valued) < len(rows):
        return [row for row, row_kinds in pairs if 2 * row_kinds.count(Kind.NUMBER) > len(row)]
    return valued


def _digits_in_text(rows: list[Cells], kinds: list[list[Kind]]) -> int:
    return sum(
        len(DIGIT.findall(cell))
        for row, row_kinds in zip(rows, kinds, strict=True)
        for cell, kind in zip(row, row_kinds, strict=True)
        if kind is Kind.TEXT
    )


def _is_one_column_of_decimal_commas(lines: Sequence[str], sample: list[str]) -> bool:
    """Rows such as 1,5 are one number if a single name stands above them."""
    if not all(re.fullmatch(r"-?\d+,\d+", line.strip()) for line in sample):
        return False
    worded = [line for line in lines if line.strip() and not DIGIT.match(line.lstrip("- "))]
    return bool(worded) and len(split(worded[-1], None)) == 1 and "," not in worded[-1]


def _layout(rows: list[Cells], separator: str | None, date_order: DateOrder | None) -> TableLayout:
    """What the rows alone show."""
    width = _width(rows, separator)
    kinds = []
    marks = []
    suffixes = {}
    for column in range(width):
        cells = [row[column] for row in rows if len(row) >= width and row[column]]
        if suffix := _shared_unit(cells):
            suffixes[column] = suffix
            cells = [cell.removesuffix(suffix).rstrip() for cell in cells]
        kind = _column_kind(cells)
        kinds.append(kind)
        marks.append(_usual_mark(map(decimal_mark, cells)) if kind is Kind.NUMBER else "")
    usual = _usual_mark(marks)
    return TableLayout(separator, kinds, [mark or usual for mark in marks], date_order=date_order, suffixes=suffixes)


def _fit_to_labels(table: TableLayout, rows: list[Cells]) -> None:
    """Put the cells' units in the labels, and add the named columns that are empty so far, which may fill later."""
    for column, suffix in table.suffixes.items():
        name, _ = split_unit(table.labels[column])
        table.labels[column] = with_unit(name, suffix)
    spare = len(table.labels) - len(table.kinds)
    have_cells = all(len(row) >= len(table.labels) for row in rows)
    table.kinds += [Kind.NUMBER if have_cells else Kind.TEXT] * spare
    table.marks += [_usual_mark(table.marks)] * spare


def _width(rows: list[Cells], separator: str | None) -> int:
    if separator is None:
        return _commonest(len(trimmed(row)) for row in rows)
    usual_length = _commonest(map(len, rows))
    return max(len(trimmed(row)) for row in rows if len(row) == usual_length)  # a cell may be empty in some rows


def _shared_unit(cells: Cells) -> str:
    matches = map(_NUMBER_WITH_UNIT.fullmatch, cells)
    units = {match["unit"] if match else "" for match in matches}
    return units.pop() if len(units) == 1 else ""


def _column_kind(cells: Cells) -> Kind:
    """A column is text only if its words outnumber its values two to one."""
    counts = Counter(map(kind_of, cells))
    return max(Kind, key=lambda kind: counts[kind] if kind is Kind.TEXT else 2 * counts[kind])


def _usual_mark(marks: Iterable[str]) -> str:
    shown = [mark for mark in marks if mark]
    return _commonest(shown) if shown else ""


def _commonest[T](items: Iterable[T]) -> T:
    return Counter(items).most_common(1)[0][0]
