"""One table of a text file, and its numbers."""

from collections import deque
from dataclasses import dataclass, field

from flumecast.arrays import Floats
from flumecast.instruments.tables.sniffing import sniff
from flumecast.instruments.tables.table import TableLayout
from flumecast_offline.readers.columns.reading import HeaderFacts
from flumecast_offline.readers.errors import NotAField

SNIFFED_LINES = 60  # tried first, since most tables start at once
FEWEST_SNIFFED_ROWS = 20  # with fewer of the table's rows among those lines, all lines are used
LINES_A_FAULT = 5  # with over a fifth as many faults as rows, it is no table,
FAULTS_ALWAYS_ALLOWED = 3  # unless they are this few
_NO_DIGITS = str.maketrans("", "", "0123456789")
# The frames of a series share a layout, so the latest is kept with the header that it was found under.
_latest_layout: deque[tuple[list[str], TableLayout]] = deque(maxlen=1)


@dataclass(frozen=True)
class TextSection:
    """The lines of one frame, or of a plain table, with what the header above them says."""

    lines: list[str]
    first_line: int = 1  # its number in the file
    labels: list[str] = field(default_factory=list)  # empty: the table's own header, if any
    facts: HeaderFacts = field(default_factory=HeaderFacts)
    flag_names: dict[str, str] = field(default_factory=dict)  # for a flag's plain name, that of its program's own


def parse_section(section: TextSection) -> tuple[TableLayout, Floats, list[str]]:
    """A section's layout, its values `(row, column)`, and a note if some lines could not be read."""
    lines = section.lines
    for header, table in list(_latest_layout):
        if header == _header_pattern(lines, table):
            values = table.parse_plain(lines[table.start :])
            if values is not None:
                return table, values, []
    table = _find_layout(lines)
    _latest_layout.append((_header_pattern(lines, table), table))
    faults: list[str] = []
    first_row = section.first_line + table.start
    values = table.parse(lines[table.start :], lambda at, why: faults.append(f"line {first_row + at}: {why}"))
    if len(faults) > max(FAULTS_ALWAYS_ALLOWED, len(values) // LINES_A_FAULT):
        raise NotAField(f"Too many of its lines ({len(faults)}) cannot be read, such as {faults[0]}.")
    if len(faults) > 1:
        return table, values, [f"{faults[0]} (and {len(faults) - 1} more lines)"]
    return table, values, faults


def _find_layout(lines: list[str]) -> TableLayout:
    table = sniff(lines[:SNIFFED_LINES])
    if len(lines) > SNIFFED_LINES and (table is None or table.start > SNIFFED_LINES - FEWEST_SNIFFED_ROWS):
        table = sniff(lines)
    if table is None:
        raise NotAField("It holds no table of numbers.")
    return table


def _header_pattern(lines: list[str], table: TableLayout) -> list[str]:
    """What is the same above the rows of every frame: all but the digits, and the whole line of labels."""
    header = lines[: table.start]
    return [line.translate(_NO_DIGITS) for line in header] + header[-1:]
