"""The lines of one log that could not be read in full."""

from flumecast.errors import FlumecastError
from flumecast.instruments.track import Loss, LossKind, Note, OnLoss

MOST_NOTES = 3  # later faults are only counted
MOST_FAULTS_A_ROW = 0.2  # with more, the table was misunderstood


class LineFaults:
    """Tells the user of the first few, and hands every row that is left out to `on_loss`."""

    def __init__(self, source: str, note: Note, on_loss: OnLoss) -> None:
        self._source = source
        self._note = note
        self._on_loss = on_loss
        self._count = 0
        self._latest = ""

    def tell(self, line: int, why: str) -> None:
        """For a line that is no row, or a row that is used without one of its values."""
        self._count += 1
        self._latest = f"line {line}: {why}"
        if self._count <= MOST_NOTES:
            self._note(f"{self._source}, {self._latest}.")

    def lose(self, line: int, why: str, text: str) -> None:
        """For a row that is left out."""
        self.tell(line, why)
        self._on_loss(Loss(LossKind.UNREADABLE, self._source, line, why, text))

    def finish(self, n_rows: int) -> None:
        """At the end of a file of `n_rows` good rows."""
        if self._count > max(MOST_NOTES, MOST_FAULTS_A_ROW * n_rows):
            raise FlumecastError(
                f"{self._source}: too many lines ({self._count}) cannot be read, such as {self._latest}."
            )
        if self._count > MOST_NOTES:
            self._note(f"{self._source}: {self._count} lines in all could not be read in full.")
