"""The one rule for colour limits. The viewer's layers.js follows it, and then rounds the ends outwards."""

import numpy as np

from flumecast.arrays import Floats

SOLID = "#8b9099"  # a grey that is in no colour map
WILD_PERCENT = 0.5  # of the values may lie beyond each limit, so that a few wild vectors do not stretch the range
BOTH_SIGNS = 0.05  # both signs matter once the lesser reaches this share of the greater


def colour_limits(values: Floats, signed: bool | None = None) -> tuple[float, float]:
    """A range that a few wild values do not stretch, and that is never empty.

    It is symmetric about zero if `signed`, and starts at zero if not, as suits a magnitude. By default it is
    symmetric if both signs matter, and otherwise spans the values.
    """
    finite = values[np.isfinite(values)].astype(np.float64)
    low, high = np.percentile(finite, [WILD_PERCENT, 100 - WILD_PERCENT]).tolist() if finite.size else (0.0, 0.0)
    if signed is False:
        low = 0.0
    reach = max(-low, high) or 1.0
    if signed is None:
        signed = min(-low, high) > BOTH_SIGNS * reach
    if signed:
        return -reach, reach
    return low, (high if high > low else low + reach)


def colour_map_name(low: float, high: float) -> str:
    """Matplotlib's name of the map for these limits: a diverging one if they are symmetric about zero."""
    return "RdBu_r" if low == -high else "viridis"
