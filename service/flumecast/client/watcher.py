"""Follows a run that something else feeds."""

from collections.abc import Callable, Sequence

from flumecast.client.link import Link, Report, view_query
from flumecast.wire import Ack, Heartbeat, Reply


class AsyncWatcher(Link):
    """Use it in `async with`, and iterate over it or call `receive`. A run that has not begun is waited for.

    A slow reader gets the newest frame, and `Frame.skipped` says how many it missed; `rate` asks for at most so many a
    second. `start` replays from that seq and then goes live: without `rate`, no frame is ever skipped.
    """

    def __init__(
        self,
        url: str,
        run: str,
        reply: Reply | None = None,
        *,
        model: str | None = None,
        rate: float | None = None,
        start: int | None = None,
        token: str | None = None,
        on_notice: Callable[[Report], None] | None = None,
        patience: float | None = 60,
        layers: Sequence[str] | None = None,
        box: Sequence[float] | None = None,
        stride: int | None = None,
        points: Sequence[Sequence[float]] | None = None,
    ) -> None:
        query = {"model": model, "reply": reply, "rate": rate} | view_query(layers, box, stride, points)
        query |= {"ahead": 4} if start is None else {"ahead": 4 if rate else 128, "from": start}
        super().__init__(url, run, "watch", query, token, on_notice, patience)
        self.heartbeat: Heartbeat | None = None  # the latest

    def _note(self, notice: Ack | Heartbeat) -> None:
        if isinstance(notice, Heartbeat):
            self.heartbeat = notice
