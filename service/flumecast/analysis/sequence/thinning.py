"""Every so many frames."""


class Thinning:
    """Keeps the first frame and every Nth after it, across batches of any size."""

    def __init__(self, every: int) -> None:
        self._every = every
        self._seen = 0

    def rows(self, count: int) -> slice:
        """Those to keep of the next `count` frames."""
        first = -self._seen % self._every
        self._seen += count
        return slice(first, None, self._every)
