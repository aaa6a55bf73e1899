"""Coefficients to fields: once however many want a frame, in one batch over whatever is waiting."""

import asyncio
import time
from dataclasses import dataclass, field

import numpy as np

from flumecast.analysis.views import frames_per_decode
from flumecast.arrays import Floats
from flumecast.model import Estimates, Model
from flumecast.server import metrics, pools
from flumecast.store.batch import Batch

INLINE_WORK = 2**19  # multiplications that cost less than handing them to a thread
BATCHES_KEPT = 2  # the one being decoded, and the one being sent


@dataclass(eq=False)
class _DecodeJob:
    """Frames that are decoded together."""

    estimates: list[Estimates] = field(default_factory=list)
    n_frames: int = 0
    done: asyncio.Event = field(default_factory=asyncio.Event)
    result: Floats | BaseException | None = None

    async def fields(self) -> Floats:
        await self.done.wait()
        if isinstance(self.result, BaseException):
            raise self.result
        assert self.result is not None
        return self.result


class SharedDecoder:
    """One a run, for its live frames. While one job is being decoded, the next gathers all that is asked for."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._work_a_frame = model.manifest.n_modes * model.grid.size
        self._frames_kept = BATCHES_KEPT * frames_per_decode(model.grid)
        self._slots: dict[int, tuple[_DecodeJob, int]] = {}  # each seq's job and its row there, oldest first
        self._gathering = _DecodeJob()
        self._busy = False

    async def fields(self, batch: Batch) -> list[Floats]:
        """The field of each frame. Others may be given the same arrays."""
        seqs = batch.samples["seq"].tolist()
        new_rows = [row for row, seq in enumerate(seqs) if seq not in self._slots]
        if new_rows:
            job = self._gathering
            job.estimates.append(batch.estimates if len(new_rows) == len(seqs) else batch.estimates[np.array(new_rows)])
            for row in new_rows:
                self._slots[seqs[row]] = (job, job.n_frames)
                job.n_frames += 1
            self._start_next()
        slots = [self._slots[seq] for seq in seqs]
        for old_seq in list(self._slots)[: -self._frames_kept]:
            del self._slots[old_seq]
        return [(await job.fields())[row] for job, row in slots]

    def _start_next(self) -> None:
        job = self._gathering
        if self._busy or not job.n_frames:
            return
        self._gathering = _DecodeJob()
        if job.n_frames * self._work_a_frame <= INLINE_WORK:
            self._decode(job)
            job.done.set()
        else:
            self._busy = True
            pools.live(self._decode, job).add_done_callback(lambda _: self._finish(job))

    def _decode(self, job: _DecodeJob) -> None:
        started = time.perf_counter()
        try:
            job.result = self._model.decode(Estimates.join(job.estimates))
        except Exception as error:  # every waiter gets it
            job.result = error
        metrics.DECODE.observe(time.perf_counter() - started)
        metrics.DECODED.inc(job.n_frames)

    def _finish(self, job: _DecodeJob) -> None:
        self._busy = False
        job.done.set()
        self._start_next()
