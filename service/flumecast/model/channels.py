"""What a channel reads in a field."""

from collections.abc import Sequence

import numpy as np

from flumecast.arrays import Bools, Floats, Ints
from flumecast.errors import FlumecastError
from flumecast.model.bundle.manifest import Channel
from flumecast.model.geometry.grid import Grid


def channel_weights(grid: Grid, channels: Sequence[Channel], fluid: Bools) -> tuple[Ints, Floats]:
    """Each channel as a weighted sum of flat field values: indices and weights, both `(channel, 8)`.

    `fluid` is `(y, x)`. A turned probe mixes the first two components.
    """
    plane = len(grid.y) * len(grid.x)
    cells, weights = np.zeros((len(channels), 8), int), np.zeros((len(channels), 8))
    for row, channel in enumerate(channels):
        if channel.x is None or channel.y is None or channel.component not in grid.components:
            raise FlumecastError(f"Channel {channel.name} cannot be read from a field; it needs its probe log.")
        (corners,), (shares,) = grid.stencil(channel.x, channel.y, fluid)
        if np.isnan(shares).any():
            raise FlumecastError(f"Channel {channel.name} at ({channel.x:g}, {channel.y:g}) is where there is no flow.")
        own = other = grid.component_index(channel.component)
        turn = np.radians(channel.angle or 0) if own < 2 <= len(grid.components) else 0.0
        if turn:
            other = 1 - own
        cells[row] = np.concatenate((corners + own * plane, corners + other * plane))
        weights[row] = np.concatenate((shares * np.cos(turn), shares * np.sin(turn) * (other - own)))
    return cells, weights
