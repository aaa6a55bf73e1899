"""Coefficients to fields: once however many want a frame, in one batch over whatever is waiting."""

import asyncio
import time
from dataclasses import dataclass, field

import numpy as np

from flumecast.arrays import Floats
from flumecast.model import Estimates, Model
from flumecast.server import metrics, pools
from flumecast.store.batch import Batch

BATCH_BYTES = 2**23  # of fields; past this, a larger batch is no faster and leaves the cache
_INLINE_WORK = 2**19  # multiplications that cost less than handing them to a thread


def batch_size(model: Model) -> int:
    return max(1, min(256, BATCH_BYTES // (4 * model.grid.size)))


@dataclass(eq=False)
class _Job:
    parts: list[Estimates] = field(default_factory=list)
    count: int = 0
    done: asyncio.Event = field(default_factory=asyncio.Event)
    result: Floats | BaseException | None = None

    async def fields(self) -> Floats:
        await self.done.wait()
        if isinstance(self.result, BaseException):
            raise self.result
        assert self.result is not None
        return self.result


class Decoder:
    """One a run, for its live frames."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._kept = 2 * batch_size(model)
        self._slots: dict[int, tuple[_Job, int]] = {}  # by seq, oldest first
        self._waiting = _Job()
        self._busy = False

    async def fields(self, batch: Batch) -> list[Floats]:
        job, seqs = self._waiting, batch.samples["seq"].tolist()
        new = [row for row, seq in enumerate(seqs) if seq not in self._slots]
        if new:
            job.parts.append(batch.estimates if len(new) == len(seqs) else batch.estimates[np.array(new)])
            self._slots.update((seqs[row], (job, slot)) for slot, row in enumerate(new, job.count))
            job.count += len(new)
            self._start()
        slots = [self._slots[seq] for seq in seqs]
        for seq in list(self._slots)[: -self._kept]:
            del self._slots[seq]
        return [(await job.fields())[slot] for job, slot in slots]

    def _start(self) -> None:
        if self._busy or not self._waiting.count:
            return
        job, self._waiting = self._waiting, _Job()
        if job.count * self._model.manifest.n_modes * self._model.grid.size <= _INLINE_WORK:
            self._decode(job)
            job.done.set()
        else:
            self._busy = True
            pools.live(self._decode, job).add_done_callback(lambda _: self._finish(job))

    def _decode(self, job: _Job) -> None:
        started = time.perf_counter()
        try:
            job.result = self._model.decode(Estimates.join(job.parts))
        except Exception as error:  # every waiter gets it
            job.result = error
        metrics.DECODE.observe(time.perf_counter() - started)
        metrics.DECODED.inc(job.count)

    def _finish(self, job: _Job) -> None:
        self._busy = False
        job.done.set()
        self._start()
