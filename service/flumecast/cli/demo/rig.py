"""Plays the part of a flume: feeds the probes' readings, and knows the truth."""

import math
import time
from collections import deque
from collections.abc import Iterator
from itertools import count
from typing import Annotated

import httpx
import numpy as np
from fastapi import APIRouter, HTTPException, Path, Response
from rich.console import Console
from rich.live import Live
from rich.text import Text

from flumecast.arrays import Floats
from flumecast.client import Feeder, Frame
from flumecast.client.rest import http_options
from flumecast.model import Model

SAMPLES_A_SECOND = 64
SAMPLES_A_RUN = 100_000  # then a new run begins, and only the last two are kept
SAMPLES_SCORED = 3 * SAMPLES_A_SECOND


class Rig:
    """Plays `fields` in a loop, so the truth of a seq is frame `seq % len(fields)`."""

    def __init__(self, model: Model, fields: Floats, readings: Floats) -> None:
        self.model, self._fields, self._readings = model, fields, readings
        self._dead = {channel.probe: False for channel in model.channels}

    def routes(self) -> APIRouter:
        router = APIRouter(include_in_schema=False)

        @router.get("/static/demo.json")
        async def is_demo() -> bool:
            return True

        @router.get("/demo/truth/{seq}")
        async def truth(seq: Annotated[int, Path(ge=0)]) -> Response:
            return Response(self._fields[seq % len(self._fields)].tobytes(), media_type="application/octet-stream")

        @router.get("/demo/dead")
        async def dead() -> list[str]:
            return [probe for probe, is_dead in self._dead.items() if is_dead]

        @router.put("/demo/dead/{probe}")
        async def switch(probe: str, dead: bool) -> None:
            if probe not in self._dead:
                raise HTTPException(404, f"There is no probe {probe!r}; the demo has {', '.join(self._dead)}.")
            self._dead[probe] = dead

        return router

    def feed(self, url: str, token: str | None, duration: float | None) -> None:
        """Feeds for `duration` seconds, or for ever, printing the error of the fields that come back."""
        end = math.inf if duration is None else time.monotonic() + duration
        console = Console()
        with Live(console=console, auto_refresh=False) as line, httpx.Client(**http_options(token)) as http:
            for number in count(1):
                if number > 2:
                    http.delete(f"{url}/v1/runs/demo-{number - 2}")
                with Feeder(url, f"demo-{number}", reply="field", token=token, on_notice=lambda _: None) as feeder:
                    for report in self._reports(self._play(feeder, end)):
                        if console.is_terminal:
                            line.update(Text(report), refresh=True)
                        else:
                            print(report, flush=True)
                if time.monotonic() >= end:
                    return

    def _play(self, feeder: Feeder, end: float) -> Iterator[Frame]:
        frames, rate = len(self._fields), self.model.rate
        pause = math.ceil(self.model.window * rate) + 2  # so that the loop's start is not remembered with its end
        due = time.monotonic()
        for seq in range(SAMPLES_A_RUN):
            now = time.monotonic()
            if now >= end:
                return
            due = max(due + 1 / SAMPLES_A_SECOND, now - 0.25)  # no rush to catch up after the machine has slept
            time.sleep(max(due - now, 0))
            dead = [self._dead[channel.probe] for channel in self.model.channels]
            feeder.send(np.where(dead, np.nan, self._readings[seq % frames]), (seq + seq // frames * pause) / rate)
            yield feeder.receive()

    def _reports(self, frames: Iterator[Frame]) -> Iterator[str]:
        """One line a second. The error is over the fluctuation, so the mean field alone would score 100%."""
        mean = self.model.mean(0)
        squares: deque[tuple[float, float]] = deque(maxlen=SAMPLES_SCORED)
        for frame in frames:
            truth = self._fields[frame.seq % len(self._fields)]
            squares.append((np.nansum((frame.data - truth) ** 2), np.nansum((truth - mean) ** 2)))
            if frame.seq % SAMPLES_A_SECOND == SAMPLES_A_SECOND - 1:
                error, fluctuation = np.sum(squares, 0)
                working = sum(not dead for dead in self._dead.values())
                yield (
                    f"frame {frame.seq + 1:,}: error {math.sqrt(error / fluctuation):.0%} of the fluctuation, "
                    f"{working} of {len(self._dead)} probes, {frame.status.name.lower().replace('_', ' ')}"
                )
