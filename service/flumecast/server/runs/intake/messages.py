"""One feeder's messages: binary samples, JSON samples and commands."""

import asyncio
import math
from typing import Any

import numpy as np
from pydantic import ValidationError
from pydantic_core import from_json

from flumecast.errors import FlumecastError, explain
from flumecast.model import Calibration
from flumecast.server.errors import LONGEST_CAUSE, report, report_ignored
from flumecast.server.peer import Peer
from flumecast.server.runs.intake.repeats import answer_repeats
from flumecast.server.runs.intake.sequencer import Sequencer
from flumecast.server.runs.recorder import MOST_WAITING_SAMPLES, Recorder
from flumecast.store.entries import Calibrated
from flumecast.wire import COMMAND, Calibrate, Records, Sample, sample_dtype, samples_from

LONGEST_TEXT = 2**20  # characters; JSON is parsed on the event loop, where a longer one would hold up every run


class Intake:
    """Hands what `peer` sends to `run`, which must be settled, and tells `peer` of whatever is wrong with it.

    If `is_exclusive`, a repeat that differs from the record ends the socket before any later sample is taken.
    """

    def __init__(self, run: Recorder, peer: Peer, is_exclusive: bool) -> None:
        self._is_exclusive = is_exclusive
        self._run = run
        self._peer = peer
        self._sequencer = Sequencer(run, peer)
        self._n_channels = len(run.model.channels)
        self._dtype = sample_dtype(self._n_channels)
        self._calibration = run.calibration  # the latest accepted; the run's changes only once that is reached

    async def listen(self) -> None:
        """Take messages until the feeder leaves."""
        async for message in self._peer.messages():
            samples = self._parse_text(message) if isinstance(message, str) else self._parse_binary(message)
            if samples is not None:
                await self._take_samples(samples)
            await self._run.room()

    async def _take_samples(self, samples: Records) -> None:
        for start in range(0, len(samples), MOST_WAITING_SAMPLES):
            if start:  # a long message must not hold up other sockets
                await asyncio.sleep(0)
                await self._run.room()
            step = samples[start : start + MOST_WAITING_SAMPLES]
            if self._is_exclusive and step["seq"][0] < self._run.next_seq:
                is_repeat = step["seq"] < self._run.next_seq
                await self._place(step[is_repeat])
                step = step[~is_repeat]
            await self._place(step)

    async def _place(self, samples: Records) -> None:
        repeated_rows = self._sequencer.place(samples)
        if repeated_rows:
            await answer_repeats(self._run, self._peer, samples[repeated_rows], self._is_exclusive)

    def _parse_binary(self, message: bytes) -> Records | None:
        size = self._dtype.itemsize
        if message and len(message) % size == 0:
            return np.frombuffer(bytearray(message), self._dtype)  # writable, for the times that are left out
        layout = f"u64 seq, f64 t and {self._n_channels} f32 values"
        self._sequencer.ignore(
            f"The message's length is {len(message)} bytes; it must be a multiple of {size}: {layout}."
        )
        return None

    def _parse_text(self, message: str) -> Records | None:
        try:
            content = _json_object(message)
        except ValueError as error:
            self._sequencer.ignore(f"The message is not valid JSON for a sample: {error}.")
            return None
        if content.get("type", "sample") == "sample":
            return self._parse_sample(content)
        self._obey(content)
        return None

    def _parse_sample(self, content: dict[str, Any]) -> Records | None:
        try:
            sample = Sample.model_validate(content)
        except ValidationError as error:
            self._refuse(content, explain(error)[:LONGEST_CAUSE])
            return None
        if len(sample.values) != self._n_channels:
            self._refuse(content, f"its length is {len(sample.values)} values; the model takes {self._n_channels}")
            return None
        with np.errstate(over="ignore"):  # becomes infinity, which is refused by name
            values = np.array([sample.values], np.float32)
        t = math.nan if sample.t is None else sample.t
        return samples_from(self._sequencer.number(sample.seq), t, values)

    def _refuse(self, content: dict[str, Any], cause: str) -> None:
        """A bad sample's seq becomes a gap, if that much of it can be read."""
        try:
            stated_seq = Sample.model_validate({"seq": content.get("seq"), "values": []}).seq
        except ValidationError:
            self._sequencer.refuse(None, cause)
        else:
            self._sequencer.refuse(self._sequencer.number(stated_seq), cause)

    def _obey(self, content: dict[str, Any]) -> None:
        try:
            command = COMMAND.validate_python(content)
            if isinstance(command, Calibrate):
                self._calibrate(command.calibration)
            else:
                self._peer.obey(command)
        except ValidationError as error:
            self._peer.tell(report_ignored(error))
        except FlumecastError as error:
            self._peer.tell(report(error))

    def _calibrate(self, calibration: Calibration | None) -> None:
        if calibration == self._calibration:
            return
        if calibration:
            calibration.require(self._run.model.channels)
        self._calibration = calibration
        seq = self._run.next_seq
        self._run.accept(Calibrated(seq=seq, calibration=calibration), next_seq=seq)


def _json_object(message: str) -> dict[str, Any]:
    if len(message) > LONGEST_TEXT:
        raise ValueError(f"it has {len(message)} characters, and the limit is {LONGEST_TEXT}")
    content = from_json(message)
    if not isinstance(content, dict):
        raise ValueError('it must be an object such as {"values": [0.1, null]}')
    return content
