"""Validity flags. A vector that its program masked, rejected or made up by interpolation counts as missing."""

from collections.abc import Callable

import numpy as np

from flumecast.model.arrays import Bools, Floats
from flumecast_offline.logs.labels import key
from flumecast_offline.readers.options import FlagChoice
from flumecast_offline.readers.roles import leaf

Rule = Callable[[Floats], Bools]  # true where a vector is invalid

_RULES: dict[str, Rule] = {
    **dict.fromkeys(("chc", "isvalid", "valid", "validity"), lambda flag: flag <= 0),
    # PIVlab: 0 masked, 1 measured, 2 rejected and perhaps interpolated, 3 taken from the second peak.
    **dict.fromkeys(
        ("vectortype", "typevector", "typevectorfilt", "typevectorfiltered", "typevectororiginal"),
        lambda flag: (flag == 0) | (flag == 2),
    ),
    "dantecstatus": lambda flag: flag != 0,
    "pivviewflag": lambda flag: (flag != 3) & (flag != 4),
}
_OF_EITHER_SENSE = ("flag", "flags", "mask", "masked", "status", "invalid", "outlier", "outliers")


def is_flag(label: str) -> bool:
    return key(leaf(label)) in (*_RULES, *_OF_EITHER_SENSE)


def rule(label: str, flag: Floats, velocity: Floats, choice: FlagChoice) -> Rule:
    """How to read a flag, given one frame of it and of the velocity, whose components come first."""
    if choice == "ignore":
        return lambda flag: np.zeros(flag.shape, bool)
    if choice == "auto":
        if known := _RULES.get(key(leaf(label))):
            return known
        # Zero is good, as in OpenPIV, unless that would leave only blank vectors.
        blank = ~np.nan_to_num(velocity).any(axis=0)
        choice = "zero-bad" if blank[flag == 0].all() or flag.min() < 0 < flag.max() else "zero-good"
    return (lambda flag: flag <= 0) if choice == "zero-bad" else (lambda flag: flag != 0)
