"""One feeder's messages, checked and put in sequence. Every seq ends as a sample or as a gap, and only once."""

import asyncio
import math
from typing import Any

import numpy as np
from pydantic import ValidationError
from pydantic_core import from_json

from flumecast.errors import FlumecastError, explain
from flumecast.server import metrics, pools
from flumecast.server.errors import report
from flumecast.server.peer import Peer
from flumecast.server.runs.recorder import STEP, Recorder
from flumecast.store.record import Calibrated, Lost, Record
from flumecast.wire import COMMAND, MAX_SEQ, Ack, Calibrate, Error, Gap, Records, Sample, sample_dtype, samples_from

MAX_JUMP = 2**32  # a garbled seq must not turn the rest of the run into a gap
MAX_TIME = 1e15
MAX_TEXT = 2**20


class Intake:
    def __init__(self, run: Recorder, peer: Peer) -> None:
        """`run` must be settled."""
        self._run, self._peer = run, peer
        self._names = [channel.name for channel in run.model.channels]
        self._dtype = sample_dtype(len(self._names))
        self._last_t = -math.inf if run.last_t is None else run.last_t
        self._calibration = run.calibration
        self._unreadable = 0  # messages since the last sample; they hold places in a feed that is not numbered

    async def take(self, message: str | bytes) -> None:
        samples = self._parse_text(message) if isinstance(message, str) else self._parse_binary(message)
        while samples is not None and len(samples):
            part, samples = samples[:STEP], samples[STEP:]
            if repeats := self._sequence(part):
                await self._compare(part[repeats])
            if len(samples):
                await asyncio.sleep(0)
                await self._run.room()
        await self._run.room()

    def _parse_binary(self, message: bytes) -> Records | None:
        size = self._dtype.itemsize
        if message and not len(message) % size:
            return np.frombuffer(bytearray(message), self._dtype)
        layout = f"u64 seq, f64 t and {len(self._names)} f32 values"
        self._ignore(f"The message's length is {len(message)} bytes; it must be a multiple of {size}: {layout}.")
        return None

    def _parse_text(self, message: str) -> Records | None:
        try:
            if len(message) > MAX_TEXT:
                raise ValueError(f"it has {len(message)} characters, and the limit is {MAX_TEXT}")
            content = from_json(message)
            if not isinstance(content, dict):
                raise ValueError('it must be an object such as {"values": [0.1, null]}')
        except ValueError as error:
            self._ignore(f"The message is not valid JSON for a sample: {error}.")
            return None
        if content.get("type", "sample") != "sample":
            self._obey(content)
            return None
        try:
            sample = Sample.model_validate(content)
        except ValidationError as error:
            self._refuse_text(content, explain(error)[:500])
            return None
        if len(sample.values) != len(self._names):
            self._refuse_text(content, f"its length is {len(sample.values)} values; the model takes {len(self._names)}")
            return None
        with np.errstate(over="ignore"):  # becomes infinity, which is refused by name
            values = np.array([sample.values], np.float32)
        return samples_from(self._number(sample.seq), math.nan if sample.t is None else sample.t, values)

    def _obey(self, content: dict[str, Any]) -> None:
        try:
            command = COMMAND.validate_python(content)
            if not isinstance(command, Calibrate):
                self._peer.obey(command)
            elif command.calibration != self._calibration:
                if command.calibration:
                    command.calibration.require(self._run.model.channels)
                self._calibration, seq = command.calibration, self._run.next_seq
                self._run.accept(Calibrated(seq=seq, calibration=command.calibration), seq)
        except ValidationError as error:
            self._peer.tell(Error(code="invalid", message=f"The message was ignored: {explain(error)[:500]}."))
        except FlumecastError as error:
            self._peer.tell(report(error))

    def _number(self, seq: int | None) -> int:
        return self._run.next_seq + self._unreadable if seq is None else seq

    def _ignore(self, cause: str) -> None:
        self._unreadable += 1
        self._peer.tell(Error(code="bad_sample", message=cause))

    def _refuse_text(self, content: dict[str, Any], cause: str) -> None:
        try:
            seq = self._number(Sample.model_validate({"seq": content.get("seq"), "values": []}).seq)
        except ValidationError:
            seq = None
        if seq is None or not self._run.next_seq <= seq <= self._highest():
            self._ignore(f"The sample was refused: {cause}.")
        else:
            self._skip_to(seq)
            self._refuse(seq, seq, cause)

    def _sequence(self, samples: Records) -> list[int]:
        """Hands the good samples to the run, and gives the rows whose seqs it already has."""
        seqs, times = samples["seq"].tolist(), samples["t"].tolist()
        infinite = set(np.isinf(samples["values"]).nonzero()[0].tolist())
        repeats: list[int] = []
        expected, start, cause = self._run.next_seq, 0, ""  # rows from `start` are consecutive, and all good or all bad

        def settle(end: int) -> None:
            nonlocal start
            if end > start and cause:
                self._refuse(seqs[start], seqs[end - 1], cause, samples[start:end].tobytes())
            elif end > start:
                self._run.accept(samples[start:end], expected)
                self._unreadable = 0
            start = end

        for row, (seq, t) in enumerate(zip(seqs, times, strict=True)):
            if math.isnan(t):
                samples["t"][row] = t = seq / self._run.rate
            if seq != expected or seq > MAX_SEQ:
                settle(row)
                if not expected <= seq <= self._highest():
                    start += 1
                    if seq < expected:
                        repeats.append(row)
                    else:
                        self._ignore(f"The sample was refused: its seq is {seq}; the most now is {self._highest()}.")
                    continue
                self._skip_to(seq)
            good = self._last_t < t and abs(t) <= MAX_TIME and row not in infinite
            if row > start and good == bool(cause):
                settle(row)
            if row == start:
                cause = "" if good else self._fault(t, samples["values"][row])
            expected, self._last_t = seq + 1, t if good else self._last_t
        settle(len(seqs))
        return repeats

    def _highest(self) -> int:
        return min(MAX_SEQ, self._run.next_seq + MAX_JUMP) if self._last_t > -math.inf else MAX_SEQ

    def _fault(self, t: float, values: Any) -> str:
        if np.isinf(values).any():
            name = self._names[np.isinf(values).argmax()]
            return f"{name} is infinite, or too large for float32. Send null or NaN for a missing value"
        if abs(t) > MAX_TIME:
            return f"t is {t:g}; it must be finite and within {MAX_TIME:g}, in the model's time unit"
        return (
            f"t is {t!r}, not after the run's latest, {self._last_t!r}. Times must rise: carry on, or start a new run"
        )

    def _skip_to(self, seq: int) -> None:
        if seq > (first := self._run.next_seq):
            gap = Gap(first=first, last=seq - 1, reason="unreadable" if self._unreadable else "skipped")
            self._lose(Lost(gap))
            if gap.last - gap.first + 1 != self._unreadable:  # else each has had its error
                self._peer.tell(gap)

    def _refuse(self, first: int, last: int, cause: str, raw: bytes = b"") -> None:
        self._lose(Lost(Gap(first=first, last=last, reason=f"refused: {cause}"), raw))
        self._unreadable = 0
        which = f"Sample {first} was refused:" if first == last else f"Samples {first} to {last} were refused. First,"
        self._peer.tell(Error(code="bad_sample", message=f"{which} {cause}.", seq=first, last=last))

    def _lose(self, lost: Lost) -> None:
        self._run.accept(lost, lost.gap.last + 1)
        metrics.MISSING.inc(lost.gap.last - lost.gap.first + 1)

    async def _compare(self, repeats: Records) -> None:
        """A true repeat is acknowledged again. Any other is reported, and the record stays as it is."""
        await self._run.flush()
        while not self._run.settled:  # the disk is failing
            await asyncio.sleep(0.1)
        differing, late = await pools.disk(_mismatches, self._run.record, repeats)
        for code, seqs, cause in [
            ("conflict", differing, "is already recorded with other values or another time; the first is kept"),
            ("late", late, "is already recorded as a gap"),
        ]:
            if seqs:
                more = f" The same holds for {len(seqs) - 1} more." if len(seqs) > 1 else ""
                remedy = f"The run's next seq is {self._run.next_seq}."
                self._peer.tell(
                    Error(code=code, message=f"Seq {seqs[0]} {cause}.{more} {remedy}", seq=seqs[0], last=seqs[-1])
                )
        self._peer.tell(Ack(seq=self._run.acked))


def _mismatches(record: Record, repeats: Records) -> tuple[list[int], list[int]]:
    """The seqs recorded with other contents, and those recorded as gaps."""
    differing, late = [], []
    kept: dict[int, Any] = {}
    for sample in repeats:
        if (seq := int(sample["seq"])) not in kept:
            kept = {int(each["seq"]): each for each in record.samples(seq, seq + len(repeats), len(repeats))}
        if seq not in kept:
            late.append(seq)
        elif kept[seq]["t"] != sample["t"] or not np.array_equal(kept[seq]["values"], sample["values"], equal_nan=True):
            differing.append(seq)
    return sorted(differing), sorted(late)
