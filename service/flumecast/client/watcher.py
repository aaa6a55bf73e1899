"""Follows a run that something else feeds."""

from collections.abc import Callable, Sequence

from flumecast.client.addressing import view_query
from flumecast.client.link import FIELDS_AHEAD, Link, Remark
from flumecast.wire import Ack, Heartbeat, Reply

LIVE_FRAMES_AHEAD = 4  # few, so that a slow reader's next frame is a recent one

PATIENCE = 60  # seconds for which a lost server is tried again; a watcher loses nothing by giving up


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
        on_notice: Callable[[Remark], None] | None = None,
        patience: float | None = PATIENCE,
        layers: Sequence[str] | None = None,
        box: Sequence[float] | None = None,
        stride: int | None = None,
        points: Sequence[Sequence[float]] | None = None,
    ) -> None:
        query = {"model": model, "reply": reply, "rate": rate} | view_query(layers, box, stride, points)
        if start is not None:
            query["from"] = start
        takes_every_frame = start is not None and not rate
        ahead = FIELDS_AHEAD if takes_every_frame else LIVE_FRAMES_AHEAD
        super().__init__(
            url, run, route="watch", query=query, ahead=ahead, token=token, on_notice=on_notice, patience=patience
        )
        self.heartbeat: Heartbeat | None = None  # the latest

    def _take_progress(self, notice: Ack | Heartbeat) -> None:
        if isinstance(notice, Heartbeat):
            self.heartbeat = notice
