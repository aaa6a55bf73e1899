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

from flumecast.analysis.error import ErrorTally
from flumecast.arrays import Floats
from flumecast.client import Feeder, Frame
from flumecast.client.rest import http_options
from flumecast.model import Model
from flumecast.model.estimates import in_words

SAMPLES_A_SECOND = 64  # about what a screen shows
SAMPLES_A_RUN = 100_000  # then a new run begins, so that a demo left running does not fill the disk
KEPT_RUNS = 2
SECONDS_SCORED = 3  # the printed error is over the latest frames, so that it shows a probe being switched off
MOST_CATCHING_UP = 0.25  # seconds; there is no rush after the machine has slept


class DemoFlume:
    """Plays `fields` and their `readings` in a loop, so the truth of a seq is frame `seq % len(fields)`."""

    def __init__(self, model: Model, fields: Floats, readings: Floats) -> None:
        self._model = model
        self._fields = fields
        self._readings = readings
        self._dead = {channel.probe: False for channel in model.channels}

    def routes(self) -> APIRouter:
        """What the viewer needs to show the truth and to switch probes off."""
        router = APIRouter(include_in_schema=False)

        @router.get("/static/demo.json")
        async def is_demo() -> bool:
            return True

        @router.get("/demo/truth/{seq}")
        async def truth(seq: Annotated[int, Path(ge=0)]) -> Response:
            return Response(self._truth(seq).tobytes(), media_type="application/octet-stream")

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
        end = math.inf if duration is None else time.perf_counter() + duration
        console = Console()
        with Live(console=console, auto_refresh=False) as line, httpx.Client(**http_options(token)) as http:
            for number in count(1):
                if number > KEPT_RUNS:
                    http.delete(f"{url}/v1/runs/demo-{number - KEPT_RUNS}")
                with Feeder(url, f"demo-{number}", reply="field", token=token, on_notice=lambda _: None) as feeder:
                    for report in self._reports(self._play(feeder, end)):
                        if console.is_terminal:
                            line.update(Text(report), refresh=True)
                        else:
                            print(report, flush=True)
                if time.perf_counter() >= end:
                    return

    def _truth(self, seq: int) -> Floats:
        field: Floats = self._fields[seq % len(self._fields)]
        return field

    def _play(self, feeder: Feeder, end: float) -> Iterator[Frame]:
        rate = self._model.rate
        # Time jumps by more than the model's window between laps, so that it does not remember one's end in the next.
        frames_between_laps = math.ceil(self._model.window * rate) + 2
        due = time.perf_counter()
        for seq in range(SAMPLES_A_RUN):
            now = time.perf_counter()
            if now >= end:
                return
            due = max(due + 1 / SAMPLES_A_SECOND, now - MOST_CATCHING_UP)
            time.sleep(max(due - now, 0))
            lap, frame = divmod(seq, len(self._fields))
            is_dead = [self._dead[channel.probe] for channel in self._model.channels]
            feeder.send(np.where(is_dead, np.nan, self._readings[frame]), t=(seq + lap * frames_between_laps) / rate)
            yield feeder.receive()

    def _reports(self, frames: Iterator[Frame]) -> Iterator[str]:
        """One line a second. The error is over the fluctuation, so the mean field alone would score 100%."""
        mean = self._model.mean()
        tallies: deque[ErrorTally] = deque(maxlen=SECONDS_SCORED)  # one begins each second; the oldest is reported
        for frame in frames:
            if frame.seq % SAMPLES_A_SECOND == 0 or not tallies:
                tallies.append(ErrorTally(len(self._model.components)))
            for tally in tallies:
                tally.add(self._truth(frame.seq)[None], frame.data[None], mean)
            if (frame.seq + 1) % SAMPLES_A_SECOND == 0:
                working = sum(not is_dead for is_dead in self._dead.values())
                yield (
                    f"frame {frame.seq + 1:,}: error {tallies[0].error:.0%} of the fluctuation, "
                    f"{working} of {len(self._dead)} probes, {in_words(frame.status.name)}"
                )
