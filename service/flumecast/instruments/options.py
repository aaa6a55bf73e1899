"""What a user can say about probe logs and live lines where they do not say it."""

import math
from collections.abc import Sequence
from typing import Literal

from pydantic import Field, ValidationInfo, field_validator

from flumecast.frozen import Frozen
from flumecast.instruments.tables.dates import DateOrder

FOR_ALL = ""  # the name of a gain, offset or rate that is given without one


class LogOptions(Frozen):
    """How to read probe logs. The names are those of the command line's flags, with _ for -."""

    map: tuple[str, ...] = Field(
        (), description="CHANNEL=COLUMN, by name or number; CHANNEL=LOG:COLUMN for one of several; CHANNEL=- for none."
    )
    gain: tuple[str, ...] = Field((), description="CHANNEL=NUMBER, or one number for all: gain * reading + offset.")
    offset: tuple[str, ...] = Field((), description="CHANNEL=NUMBER, or one number for all; added after the gain.")
    log_rate: tuple[str, ...] = Field((), description="Samples a second of a log without times: HZ, or LOG=HZ.")
    log_columns: tuple[str, ...] = Field((), description="Names for the columns of a log. Example: time,p1_u,p1_v")
    time_column: str | None = Field(None, description="The column of times, by name or number; none to count rows.")
    log_time_unit: Literal["ns", "us", "ms", "s", "min", "h", "d"] | None = Field(
        None, description="The unit of the column of times."
    )
    date_order: DateOrder | None = Field(None, description="How to read a date such as 01/02/2024.")
    start_together: bool = Field(False, description="Count each log's time from its first row.")
    max_age: float | None = Field(
        None, gt=0, description="Seconds to hold a value while other logs go on. Default: 3 of its usual intervals."
    )
    min_correlation: float = Field(70, ge=0, le=100, description="A Nortek sample below this percentage is missing.")

    @field_validator("map")
    @classmethod
    def _are_pairs(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        for entry in entries:
            if not all(entry.partition("=")):
                raise ValueError(f"{entry!r} must be CHANNEL=COLUMN")
        return entries

    @field_validator("gain", "offset", "log_rate")
    @classmethod
    def _are_numbers(cls, entries: tuple[str, ...], field: ValidationInfo) -> tuple[str, ...]:
        for entry in entries:
            try:
                (value,) = numbers_by_name([entry]).values()
            except ValueError:
                raise ValueError(f"{entry!r} must be NUMBER or NAME=NUMBER") from None
            if not math.isfinite(value) or (field.field_name == "log_rate" and value <= 0):
                raise ValueError(f"{entry!r} must be finite, and a rate above 0")
        if sum("=" not in entry for entry in entries) > 1:
            raise ValueError(f"give one number for all, with a decimal point, not {','.join(entries)}")
        return entries


DEFAULT_OPTIONS = LogOptions()


def numbers_by_name(entries: Sequence[str]) -> dict[str, float]:
    """Entries of the form NAME=NUMBER. A bare number has the name `FOR_ALL`."""
    numbers = {}
    for entry in entries:
        name, _, value = entry.rpartition("=")
        numbers[name.strip()] = float(value)
    return numbers


def columns_by_channel(entries: Sequence[str]) -> dict[str, str]:
    """Entries of the form CHANNEL=COLUMN."""
    columns = {}
    for entry in entries:
        channel, _, column = entry.partition("=")
        columns[channel.strip()] = column
    return columns
