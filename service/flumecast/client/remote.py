"""A run at a server: its markers, and its frames as coefficients, which are analysed on the client's own machine."""

import math
from collections.abc import Iterator, Sequence
from http import HTTPStatus

from pydantic import BaseModel

from flumecast.analysis.markers import Marker, MarkerList, Span
from flumecast.analysis.sequence.source import Frames, Source
from flumecast.client.rest import answer, fetch_model, run_path, session


class _Run(BaseModel):
    digest: str
    last_seq: int | None


def mark(
    url: str, run: str, name: str, start: float | None = None, end: float | None = None, token: str | None = None
) -> Marker:
    """Set a marker in the run's record: at the time `start`, by default that of its latest sample, and until `end`."""
    with session(url, token) as http:
        reply = http.post(f"{run_path(run)}/markers", json={"name": name, "start": start, "end": end})
        return Marker.model_validate_json(answer(reply))


class RemoteRun(Source):
    """Each reading ends at the frame that was the latest when it began."""

    def __init__(self, url: str, run: str, token: str | None = None) -> None:
        self.name = run
        self._url = url
        self._token = token
        self._path = run_path(run)
        self.model = fetch_model(url, self._details().digest, token=token)

    def read(self, spans: Sequence[Span]) -> Iterator[Frames]:
        newest = self._details().last_seq
        with session(self._url, self._token) as http:
            for span in spans:
                times = {name: t for name, t in zip(("start", "end"), span, strict=True) if math.isfinite(t)}
                first = 0
                while newest is not None and first <= newest:
                    reply = http.get(f"{self._path}/frames", params={"from": first, "to": newest, **times})
                    if reply.status_code == HTTPStatus.NO_CONTENT:
                        break
                    frames = Frames.from_npz(answer(reply))
                    yield frames
                    first = int(frames.seq[-1]) + 1

    def markers(self) -> list[Marker]:
        return MarkerList.model_validate_json(self._ask("GET", "/markers")).markers

    def mark(self, marker: Marker) -> Marker:
        return mark(self._url, self.name, marker.name, marker.start, marker.end, self._token)

    def unmark(self, marker: Marker) -> None:
        self._ask("DELETE", f"/markers/{marker.id}")

    def _details(self) -> _Run:
        return _Run.model_validate_json(self._ask("GET", ""))

    def _ask(self, method: str, path: str) -> bytes:
        with session(self._url, self._token) as http:
            return answer(http.request(method, self._path + path))
