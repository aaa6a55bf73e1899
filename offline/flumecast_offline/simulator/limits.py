"""The ranges in which the simulated flows' settings may lie."""

from flumecast.errors import FlumecastError

LIMITS = {
    "frames": (1, 10_000_000),
    "alpha": (0, 35),
    "seed": (0, 2**32 - 1),
    "stride": (1, 16),
    "speed": (0.5, 1.5),  # any faster, and the lattice fluid is too compressible
    "spin": (0, 2),  # likewise
    "taps": (0, 64),
    "field_every": (1, 10_000),
}


def require_within_limits(**settings: float) -> None:
    """Refuse the first setting that is out of its range."""
    for name, value in settings.items():
        low, high = LIMITS[name]
        if not low <= value <= high:
            raise FlumecastError(f"`{name}=` is {value}; it must be from {low:,} to {high:,}.")
