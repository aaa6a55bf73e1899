"""Whether two recordings show the same places."""

import numpy as np

from flumecast.model import Grid


def grid_difference(a: Grid, b: Grid) -> str:
    """How two grids differ beyond rounding; "" if they do not."""
    if a.components != b.components or a.shape != b.shape:
        one, other = (f"{', '.join(grid.components)} on {len(grid.y)} by {len(grid.x)} points" for grid in (a, b))
        return f"one has {one}, the other {other}"
    for name, own, theirs in (("x", a.x, b.x), ("y", a.y, b.y)):
        if own != theirs and not np.allclose(own, theirs, rtol=0, atol=0.05 * (own[-1] - own[0]) / len(own)):
            one, other = (f"{line[0]:g} to {line[-1]:g}" for line in (own, theirs))
            return f"{name} runs from {one} in one and from {other} in the other"
    if any(one and other and one != other for one, other in zip(a.units, b.units, strict=True)):
        return f"one is in {a.units[0]}, the other in {b.units[0]}"
    return "y points down in only one" if a.y_down != b.y_down else ""
