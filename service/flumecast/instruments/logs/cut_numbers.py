"""Tells whether a last line without a line end was cut inside its last number, as -2.35e-01 may be to -2.35."""

import re
from collections.abc import Sequence
from statistics import median_low
from typing import NamedTuple

from flumecast.instruments.tables.cells import number

FEWEST_EXAMPLES = 3  # earlier numbers, below which nothing can be said of how a column is written
FULL_PRECISION = 7  # digits: a float32 holds no more, so losing later ones changes nothing
_DIGITS = re.compile(r"(\d+)(?:[.,](\d*))?(?:[eEdD][-+]?(\d*))?$")


class _Spelling(NamedTuple):
    """A number's digits, by where they stand."""

    whole: str
    decimals: str
    exponent: str | None
    size: float


def looks_cut(cell: str, earlier_cells: Sequence[str]) -> bool:
    """Whether `cell` is shorter than the earlier ones of its column usually are."""
    last = _spelling(cell)
    earlier = [spelling for spelling in map(_spelling, earlier_cells) if spelling]
    if last is None or len(earlier) < FEWEST_EXAMPLES:
        return False
    exponents = [len(other.exponent) for other in earlier if other.exponent]
    if last.exponent is not None:
        return len(last.exponent) < min(exponents, default=1)
    if len(exponents) == len(earlier) or (exponents and last.size > max(other.size for other in earlier)):
        return True
    usual_decimals = median_low(len(other.decimals) for other in earlier)
    if not usual_decimals:
        return not last.decimals and len(last.whole) < median_low(len(other.whole) for other in earlier)
    return len(last.decimals) < usual_decimals and len((last.whole + last.decimals).lstrip("0")) < FULL_PRECISION


def _spelling(cell: str) -> _Spelling | None:
    digits = _DIGITS.search(cell)
    return _Spelling(digits[1], digits[2] or "", digits[3], abs(number(cell) or 0)) if digits else None
