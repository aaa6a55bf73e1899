"""The cells of a line of text, and the numbers in them."""

import csv
import math
import re
import unicodedata

SEPARATORS = ("\t", ";", "|", ",", None)  # None: blanks

_MISSING = re.compile(r"|-+|\?|\*+|n/?a|n\.a\.|null|none|missing|#[a-z/0]+[!?]?|[-+]?(nan.*|1[.,]#\w+)", re.I)
_GROUPED_BY = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}  # 1,200 or 1.200
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])[dD](?=[-+]?\d)")  # 1.0D-3
_CELL_BETWEEN_BLANKS = re.compile(
    r'"[^"]*"'  # quoted
    r"|\S*\d[-/.]\d+[-/.]\d+ \d+:\S+(?: [AP]M\b)?"  # a date with its time
    r"|\S+(?: ?\[[^\]]*\]| \([^)]*\))?"  # a word, with its unit if one follows
)


def split(line: str, separator: str | None) -> list[str]:
    """Cells without padding or quotes. Between blanks, a unit stays with its name and a time with its date."""
    if separator is None:
        cells = _CELL_BETWEEN_BLANKS.findall(line)
    elif '"' in line:
        text = line.strip("\r\n")[: csv.field_size_limit()]
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(separator)
    return [cell.strip().strip('"') for cell in cells]


def trimmed(cells: list[str]) -> list[str]:
    """Without the empty cells at the end."""
    width = max((index + 1 for index, cell in enumerate(cells) if cell), default=0)
    return cells[:width]


def says_missing(cell: str) -> bool:
    """Whether a cell is empty, or one of the ways to write that there is no value, such as n/a or #DIV/0!."""
    return _MISSING.fullmatch(cell) is not None


def decimal_mark(cell: str) -> str:
    """The mark that this cell shows to be the decimal one; "" if it could as well group thousands."""
    mark = "," if cell.rfind(",") > cell.rfind(".") else "."
    return mark if mark in cell and not _GROUPED_BY[mark].fullmatch(cell) else ""


def number(cell: str, mark: str = "") -> float | None:
    """A cell's value: NaN if it says that it is missing, None if it is no number. `mark` is its column's decimal."""
    if "_" not in cell and mark != ",":  # Python would read 1_0 as ten
        try:
            return float(cell)
        except ValueError:
            pass
    if says_missing(cell):
        return math.nan
    text = _in_python_spelling(cell, mark)
    try:
        return None if "_" in text else float(text)
    except ValueError:
        return None


def _in_python_spelling(cell: str, column_mark: str) -> str:
    """With a decimal point, an ASCII minus and an exponent after e, and without grouping of thousands."""
    text = cell.replace("\xa0", "").replace("\u202f", "")
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    mark = decimal_mark(text) or column_mark or ("," if "," in text else ".")
    grouping = "." if mark == "," else ","
    whole, has_fraction, fraction = text.partition(mark)
    if _GROUPED_BY[grouping].fullmatch(whole):
        whole = whole.replace(grouping, "")
    return _FORTRAN_EXPONENT.sub("e", f"{whole}.{fraction}" if has_fraction else whole)
