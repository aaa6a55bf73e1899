"""Validity flags. A masked or rejected vector is missing; one that its program replaced is kept unless `strict`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.field_options import FlagChoice
from flumecast.labels import key
from flumecast_offline.readers.roles import leaf

FlagRule = Callable[[Floats], Bools]  # from a flag's values to the vectors that it marks
MOST_FLAGGED = 0.75  # of the vectors: a flag that would reject more has the other sense


def _has_bits(flag: Floats, bits: int) -> Bools:
    return np.asarray(np.nan_to_num(flag).astype(int) & bits, bool)


def _never(flag: Floats) -> Bools:
    return np.zeros(flag.shape, bool)


def _not_zero(flag: Floats) -> Bools:
    return (flag > 0) | (flag < 0)  # unlike `!=`, false for NaN


def _not_positive(flag: Floats) -> Bools:
    return ~(flag > 0)


class _FlagMeaning(NamedTuple):
    invalid: FlagRule
    interpolated: FlagRule = _never


# PIVlab: 0 masked, 1 measured, 2 rejected (then NaN, or interpolated), 3 from the second peak.
_PIVLAB = _FlagMeaning(invalid=lambda flag: flag == 0, interpolated=lambda flag: flag == 2)
_MEANINGS = {
    **dict.fromkeys(("flags", "masked", "invalid", "outlier", "outliers", "solid"), _FlagMeaning(_not_zero)),
    **dict.fromkeys(("isvalid", "valid", "validity", "fluid"), _FlagMeaning(_not_positive)),
    **dict.fromkeys(
        ("vectortype", "typevector", "typevectorfilt", "typevectorfiltered", "typevectororiginal"), _PIVLAB
    ),
    # TSI's choice code.
    "chc": _FlagMeaning(invalid=_not_positive, interpolated=lambda flag: flag >= 4),
    # Dantec's bits: 1 rejected, 2 disabled, 4 outside, 16 substituted.
    "dantecstatus": _FlagMeaning(
        invalid=lambda flag: ((flag != 0) & ~_has_bits(flag, 16)) | _has_bits(flag, 2 | 4),
        interpolated=lambda flag: _has_bits(flag, 16),
    ),
    # PIVview's text: 0 disabled, 1 no result, 2 outlier, 3 valid, 4 other peak, 5 interpolated.
    "pivviewflag": _FlagMeaning(invalid=lambda flag: flag < 3, interpolated=lambda flag: flag == 5),
    # PIVview's bits: 1 active, 2 masked, 4 no result, 8 disabled, 32 interpolated, 64 other peak.
    "pivflags": _FlagMeaning(
        invalid=lambda flag: (flag == 0) | _has_bits(flag, 2) | (_has_bits(flag, 4 | 8) & ~_has_bits(flag, 32 | 64)),
        interpolated=lambda flag: _has_bits(flag, 32),
    ),
}
_OF_EITHER_SENSE = ("flag", "mask", "status")


def is_flag(label: str) -> bool:
    """Whether a variable or column of this name says which vectors are valid."""
    name = key(leaf(label))
    return name in _MEANINGS or name in _OF_EITHER_SENSE


def rule(label: str, flag: Floats, velocity: Floats, choice: FlagChoice) -> FlagRule:
    """Where a flag marks vectors as missing, given one frame of it and of the velocity `(component, *flag.shape)`."""
    if choice == "ignore":
        return _never
    if choice == "zero-good":
        return _not_zero
    if choice == "zero-bad":
        return _not_positive
    meaning = _MEANINGS.get(key(leaf(label)))
    if meaning is None:
        return _not_positive if _zero_is_bad(flag, velocity) else _not_zero
    if choice == "strict":
        return lambda values: meaning.invalid(values) | meaning.interpolated(values)
    return meaning.invalid


def _zero_is_bad(flag: Floats, velocity: Floats) -> bool:
    """Zero is good, as in OpenPIV, unless that would reject nearly all vectors, or the flag has two signs, as TSI's."""
    of_vectors = flag[np.asarray(np.nan_to_num(velocity).any(axis=0))]
    rejects_most = np.count_nonzero(of_vectors) > MOST_FLAGGED * of_vectors.size
    return bool(rejects_most or flag.min() < 0 < flag.max())
