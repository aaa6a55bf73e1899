"""Validity flags. A masked or rejected vector is missing; one that its program replaced is kept unless `strict`."""

from collections.abc import Callable

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.field_options import FlagChoice
from flumecast.labels import key
from flumecast_offline.readers.roles import leaf

Rule = Callable[[Floats], Bools]  # true where a vector is invalid
MOST_FLAGGED = 0.75


def _bits(flag: Floats, bits: int) -> Bools:
    return np.asarray(np.nan_to_num(flag).astype(int) & bits, bool)


def _never(flag: Floats) -> Bools:
    return np.zeros(flag.shape, bool)


def _not_zero(flag: Floats) -> Bools:
    return (flag > 0) | (flag < 0)


def _not_positive(flag: Floats) -> Bools:
    return ~(flag > 0)


# For each flag: where a vector is invalid, and where it was interpolated.
_RULES: dict[str, tuple[Rule, Rule]] = {
    **dict.fromkeys(("flags", "masked", "invalid", "outlier", "outliers", "solid"), (_not_zero, _never)),
    **dict.fromkeys(("isvalid", "valid", "validity", "fluid"), (_not_positive, _never)),
    "chc": (_not_positive, lambda flag: flag >= 4),
    # PIVlab: 0 masked, 1 measured, 2 rejected (then NaN, or interpolated), 3 from the second peak.
    **dict.fromkeys(
        ("vectortype", "typevector", "typevectorfilt", "typevectorfiltered", "typevectororiginal"),
        (lambda flag: flag == 0, lambda flag: flag == 2),
    ),
    # Dantec's bits: 1 rejected, 2 disabled, 4 outside, 16 substituted.
    "dantecstatus": (lambda flag: (flag != 0) & ~_bits(flag, 16) | _bits(flag, 6), lambda flag: _bits(flag, 16)),
    # PIVview's text: 0 disabled, 1 no result, 2 outlier, 3 valid, 4 other peak, 5 interpolated.
    "pivviewflag": (lambda flag: flag < 3, lambda flag: flag == 5),
    # PIVview's bits: 1 active, 2 masked, 4 no result, 8 disabled, 32 interpolated, 64 other peak.
    "pivflags": (
        lambda flag: (flag == 0) | _bits(flag, 2) | _bits(flag, 12) & ~_bits(flag, 96),
        lambda flag: _bits(flag, 32),
    ),
}
_OF_EITHER_SENSE = ("flag", "mask", "status")


def is_flag(label: str) -> bool:
    return key(leaf(label)) in (*_RULES, *_OF_EITHER_SENSE)


def rule(label: str, flag: Floats, velocity: Floats, choice: FlagChoice) -> Rule:
    """How to read a flag, given one frame of it and of the velocity, whose components come first."""
    if choice == "ignore":
        return _never
    if choice in ("auto", "strict"):
        if known := _RULES.get(key(leaf(label))):
            invalid, interpolated = known
            return invalid if choice == "auto" else lambda flag: invalid(flag) | interpolated(flag)
        # Zero is good, as in OpenPIV, unless that would reject nearly all vectors, or the flag has two signs, as TSI's.
        of_vectors = flag[np.asarray(np.nan_to_num(velocity).any(axis=0))]
        rejects_most = np.count_nonzero(of_vectors) > MOST_FLAGGED * of_vectors.size
        choice = "zero-bad" if rejects_most or flag.min() < 0 < flag.max() else "zero-good"
    return _not_positive if choice == "zero-bad" else _not_zero
