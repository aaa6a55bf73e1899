"""Dates and times of day in a table's cells, as seconds."""

import math
import re
from datetime import UTC, date, datetime, time
from typing import Literal

from flumecast.errors import FlumecastError
from flumecast.instruments.tables.cells import number, says_missing

DateOrder = Literal["dmy", "mdy"]
DAY = 86400.0  # seconds

_DATE = (
    r"\d{4}(?P<iso_mark>[-/.])\d\d?(?P=iso_mark)\d\d?"  # 2024-03-01
    r"|\d\d?(?P<mark>[-/.])\d\d?(?P=mark)\d\d(?:\d\d)?"  # 01/03/2024 or 3.1.24
    r"|\d\d?[- ][A-Z]{3,9}[- ]\d{4}"  # 1 March 2024
    r"|[A-Z]{3,9} \d\d?,? \d{4}"  # March 1, 2024
)
_TIME = (
    r"(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,:]\d+)?))?"
    r"\s?(?P<half>[AP]M)?\s?(?P<zone>Z|UTC|[-+]\d\d:?\d\d)?"
)
_DATE_OR_TIME = re.compile(rf"(?P<date>{_DATE})?(?:(?:^|T|_|,? +){_TIME})?", re.I)
_WITHOUT_HOURS = re.compile(r"\d\d:\d\d[.,]\d{1,6}")  # a spreadsheet's mm:ss.0


def is_date_or_time(cell: str) -> bool:
    """Whether a cell holds a date, a time of day or both."""
    return _parts(cell) is not None and number(cell) is None


def _parts(cell: str) -> re.Match[str] | None:
    if not cell:
        return None
    return _DATE_OR_TIME.fullmatch(f"0:{cell}" if _WITHOUT_HOURS.fullmatch(cell) else cell)


class DateReader:
    """Turns the dates and times of day in one column into seconds, since 1970 or since midnight."""

    def __init__(self, order: DateOrder | None) -> None:
        self._order = order
        self._last_date = ""
        self._last_midnight = 0.0

    def seconds(self, cell: str) -> float | None:
        """The next cell's value: NaN if it says that it is missing, None if it is no date or time."""
        parts = _parts(cell)
        if parts is None:
            return math.nan if says_missing(cell) else None
        midnight = self._midnight(parts["date"]) if parts["date"] else 0.0
        if midnight is None or parts["hour"] is None:
            return midnight
        hours = int(parts["hour"])
        if parts["half"]:
            hours = hours % 12 + (12 if parts["half"].upper() == "PM" else 0)
        whole_minutes = hours * 3600 + int(parts["minute"]) * 60 - _zone_seconds(parts["zone"])
        return midnight + whole_minutes + float(re.sub("[,:]", ".", parts["second"] or "0"))

    def _midnight(self, text: str) -> float | None:
        if text == self._last_date:
            return self._last_midnight
        readings = self._readings(text)
        if not readings:
            return None
        days = self._days_since_last(text, readings)
        if days is None:
            first_reading = next(iter(readings.values()))
            self._last_midnight = datetime.combine(first_reading, time(), UTC).timestamp()
        else:
            self._last_midnight += DAY * days
        self._last_date = text
        return self._last_midnight

    def _days_since_last(self, text: str, readings: dict[str, date]) -> int | None:
        """While a log keeps to one date, the order of day and month does not matter. Past midnight it shows."""
        before = self._readings(self._last_date) if self._last_date else {}
        steps = {(readings[order] - before[order]).days for order in readings if order in before}
        if 1 in steps:
            return 1
        if len(steps) > 1:
            raise FlumecastError(f"The dates {self._last_date} and {text} can be read two ways: give `date_order=`.")
        return steps.pop() if steps else None

    def _readings(self, text: str) -> dict[str, date]:
        """Each date that `text` can mean, by the order of its parts."""
        words = [word[:3] if word.isalpha() else word for word in re.split(r"[-/., ]+", text)]
        month = "%m" if "".join(words).isdigit() else "%b"
        year = "%Y" if len(words[2]) == 4 else "%y"
        forms = {"dmy": f"%d {month} {year}", "mdy": f"{month} %d {year}"}
        if len(words[0]) == 4:
            forms = {"ymd": "%Y %m %d"}
        elif self._order and month == "%m":
            forms = {self._order: forms[self._order]}
        readings = {}
        for order, form in forms.items():
            try:
                readings[order] = datetime.strptime(" ".join(words), form).date()
            except ValueError:
                continue
        return readings


def _zone_seconds(zone: str | None) -> int:
    """How far a zone such as +01:00 is ahead of UTC."""
    if not zone or zone[0] not in "+-":
        return 0
    seconds = int(zone[1:3]) * 3600 + int(zone[-2:]) * 60
    return seconds if zone[0] == "+" else -seconds
