"""How long the other sources wait for one that has fallen silent."""

PORT_PATIENCE = 0.5  # seconds; a dead instrument must not hold a controller up for longer
FILE_PATIENCE = 5.0  # a program may flush its file only every few seconds
MARGIN = 1.5  # on a silence after which rows came too late
MOST_PATIENCE = 60.0


class Patience:
    """It grows if the source's rows come after the others have gone on, so that this happens only once."""

    def __init__(self, is_file: bool, max_age: float | None) -> None:
        self.has_ended = False
        self._seconds = max(max_age or PORT_PATIENCE, FILE_PATIENCE if is_file else 0)
        self._last_heard: float | None = None
        self._last_silence = 0.0

    def hear(self, now: float) -> None:
        """The source has given lines."""
        self._last_silence = 0.0 if self._last_heard is None else now - self._last_heard
        self._last_heard = now

    def expect(self, now: float) -> None:
        """Begin to wait, unless it has been heard."""
        if self._last_heard is None:
            self._last_heard = now

    def lengthen(self) -> None:
        """The lines that it has just given were too late."""
        self._seconds = max(self._seconds, min(MOST_PATIENCE, MARGIN * self._last_silence))

    def lasts(self, now: float) -> bool:
        """Whether the others still wait."""
        return not self.has_ended and self._last_heard is not None and now - self._last_heard < self._seconds
