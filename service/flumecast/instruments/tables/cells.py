"""The cells of a line of text, and the numbers and dates in them."""

import csv
import math
import re
import unicodedata
from datetime import UTC, date, datetime
from typing import Literal

from flumecast.errors import FlumecastError

DateOrder = Literal["dmy", "mdy"]
DAY = 86400.0
_MISSING = re.compile(r"|-+|\?|\*+|n/?a|n\.a\.|null|none|missing|#[a-z/0]+[!?]?|[-+]?(nan.*|1[.,]#\w+)", re.I)
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_TIME = r"(\d{1,2}):(\d\d)(?::(\d\d(?:[.,:]\d+)?))?\s?([AP]M)?\s?(Z|UTC|[-+]\d\d:?\d\d)?"
_DATE = (
    r"\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d\d(?:\d\d)?|\d\d?[- ][A-Z]{3,9}[- ]\d{4}|[A-Z]{3,9} \d\d?,? \d{4}"
)
_CLOCK = re.compile(rf"({_DATE})?(?:(?:^|T|_|,? +){_TIME})?", re.I)
_WORD = re.compile(r'"[^"]*"|\S*\d[-/.]\d+[-/.]\d+ \d+:\S+(?: [AP]M\b)?|\S+(?: ?\[[^\]]*\]| \([^)]*\))?')


def split(line: str, separator: str | None) -> list[str]:
    """Cells without padding or quotes. Between blanks, a unit stays with its name and a time with its date."""
    if separator is None:
        cells = _WORD.findall(line)
    elif '"' in line:
        cells = next(
            csv.reader([line.strip("\r\n")[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True)
        )
    else:
        cells = line.split(separator)
    return [cell.strip().strip('"') for cell in cells]


def decimal_mark(cell: str) -> str:
    """The mark that this cell shows to be the decimal one; "" if it could as well group thousands."""
    mark = "," if cell.rfind(",") > cell.rfind(".") else "." if "." in cell else ""
    return "" if not mark or _GROUPED[mark].fullmatch(cell) else mark


def number(cell: str, mark: str = "") -> float | None:
    """A cell's value: NaN if it says that it is missing, None if it is no number. `mark` is its column's decimal."""
    if mark != "," and "_" not in cell:
        try:
            return float(cell)
        except ValueError:
            pass
    if _MISSING.fullmatch(cell):
        return math.nan
    text = unicodedata.normalize("NFKC", cell.replace("\xa0", "").replace("\u202f", "")).replace("\u2212", "-")
    mark = decimal_mark(text) or mark or ("," if "," in text else ".")
    whole, _, fraction = text.partition(mark)
    other = "." if mark == "," else ","
    if _GROUPED[other].fullmatch(whole):
        whole = whole.replace(other, "")
    text = f"{whole}.{fraction}" if mark in text else whole
    try:
        return None if "_" in text else float(re.sub(r"(?<=[\d.])[dD](?=[-+]?\d)", "e", text))  # Fortran's 1.0D-3
    except ValueError:
        return None


def _with_hours(cell: str) -> str:
    return (
        f"0:{cell}" if len(cell) < 13 and re.fullmatch(r"\d\d:\d\d[.,]\d+", cell) else cell
    )  # a spreadsheet's mm:ss.0


def is_clock(cell: str) -> bool:
    return bool(cell and _CLOCK.fullmatch(_with_hours(cell))) and number(cell) is None


class Clock:
    """Turns the dates and times of day in one column into seconds, since 1970 or since midnight."""

    def __init__(self, order: DateOrder | None) -> None:
        self._order = order
        self._day: tuple[str, float] | None = None

    def seconds(self, cell: str) -> float | None:
        match = _CLOCK.fullmatch(_with_hours(cell))
        if not cell or not match:
            return math.nan if _MISSING.fullmatch(cell) else None
        day, _, _, hour, minute, second, half, zone = match.groups()
        total = self._midnight(day) if day else 0.0
        if total is None or hour is None:
            return total
        hours = int(hour) % 12 + 12 * (half.upper() == "PM") if half else int(hour)
        if zone and zone[0] in "+-":
            total -= int(zone[0] + "1") * (int(zone[1:3]) * 3600 + int(zone[-2:]) * 60)
        return total + hours * 3600 + int(minute) * 60 + float(re.sub("[,:]", ".", second or "0"))

    def _midnight(self, text: str) -> float | None:
        if self._day and self._day[0] == text:
            return self._day[1]
        readings = self._readings(text)
        if not readings:
            return None
        seconds = datetime.combine(next(iter(readings.values())), datetime.min.time(), UTC).timestamp()
        if self._day:
            # While a log keeps to one date, the order of day and month does not matter. Past midnight it shows.
            before = self._readings(self._day[0])
            steps = {(readings[order] - before[order]).days for order in readings if order in before}
            if len(steps) > 1 and 1 not in steps:
                raise FlumecastError(f"The dates {self._day[0]} and {text} can be read two ways: give --date-order.")
            if steps:
                seconds = self._day[1] + DAY * (1 if 1 in steps else steps.pop())
        self._day = (text, seconds)
        return seconds

    def _readings(self, text: str) -> dict[str, date]:
        parts = re.split(r"[-/., ]+", text)
        month = "%m" if "".join(parts).isdigit() else "%b"
        parts = [part[:3] if part.isalpha() else part for part in parts]
        year = "%Y" if len(parts[2]) == 4 else "%y"
        forms = {"dmy": f"%d {month} {year}", "mdy": f"{month} %d {year}"}
        if len(parts[0]) == 4:
            forms = {"ymd": "%Y %m %d"}
        elif self._order and month == "%m":
            forms = {self._order: forms[self._order]}
        readings = {}
        for order, form in forms.items():
            try:
                readings[order] = datetime.strptime(" ".join(parts), form).date()
            except ValueError:
                continue
        return readings
