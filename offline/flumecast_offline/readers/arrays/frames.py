"""Reads frames from arrays whose axes are in any order, a slab at a time.

Axes are a string with a letter for each: t (time), c (component), y, x, or - for an axis of length one.
"""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast_offline.readers.containers.store import Variable
from flumecast_offline.readers.flags import FlagRule

SLAB_BYTES = 2**21  # small enough to stay in the processor's cache between reading and unpacking
CHUNK_BYTES = 2**28  # the most that is held of one variable to spare decompressing it again

Flips = tuple[slice, slice]  # for y and x: the slices that make them ascend


class FrameReader:
    """Reads one variable as `(frame, component, y, x)`."""

    def __init__(self, variable: Variable, axes: str, flips: Flips) -> None:
        self.variable = variable
        self._axes = axes
        self._flips = flips
        self.frames = self._length("t")
        self.components = self._length("c")
        self.plane_shape = (self._length("y"), self._length("x"))
        self._slab_frames = self._frames_a_slab()
        self._held_slabs: dict[int, Any] = {}  # at most one, by its number

    def read_into(self, out: Floats, start: int) -> None:
        """Fill `out` from frame `start` on. A variable with no time axis is the same in every frame."""
        if "t" not in self._axes:
            self.variable.unpack(np.broadcast_to(self._slab(0), out.shape), out)
            return
        done = 0
        while done < len(out):
            number, skip = divmod(start + done, self._slab_frames)
            raw = self._slab(number)[skip : skip + len(out) - done]
            self.variable.unpack(raw, out[done : done + len(raw)])
            done += len(raw)
        if start + done == self.frames:
            self._held_slabs.clear()

    def _length(self, letter: str) -> int:
        return self.variable.shape[self._axes.index(letter)] if letter in self._axes else 1

    def _frames_a_slab(self) -> int:
        if "t" in self._axes and self.variable.chunks:
            together = self.variable.chunks[self._axes.index("t")]
        elif self._axes.lstrip("-c").startswith("t"):
            together = 1
        else:
            together = self.frames  # frames that are interleaved on disk are best read many at once
        frame_bytes = max(1, self.variable.size // self.frames * self.variable.data.dtype.itemsize)
        together = max(1, min(together, CHUNK_BYTES // frame_bytes))
        return together * max(1, SLAB_BYTES // (together * frame_bytes))

    def _slab(self, number: int) -> Any:
        """Its values as stored, but as `(frame, component, y, x)` with y and x ascending."""
        if number not in self._held_slabs:
            self._held_slabs.clear()  # first, so that two are never in memory
            frames = slice(number * self._slab_frames, min(self.frames, (number + 1) * self._slab_frames))
            index = tuple(frames if letter == "t" else slice(None) for letter in self._axes)
            self._held_slabs[number] = self._in_order(np.asarray(self.variable.data[index]))
        return self._held_slabs[number]

    def _in_order(self, raw: Any) -> Any:
        raw = raw.squeeze(tuple(axis for axis, letter in enumerate(self._axes) if letter == "-"))
        letters = self._axes.replace("-", "")
        for letter in "tc":
            if letter not in letters:
                raw = raw[..., None]
                letters += letter
        return raw.transpose([letters.index(letter) for letter in "tcyx"])[..., *self._flips]


def read_frames(readers: Sequence[FrameReader], start: int, stop: int) -> Floats:
    """`(frame, component, y, x)` in float32, with the components of each reader in turn."""
    components = sum(reader.components for reader in readers)
    out = np.empty((stop - start, components, *readers[0].plane_shape), np.float32)
    for index, reader in enumerate(readers):
        reader.read_into(out[:, index : index + reader.components], start)
    return out


class FieldReader:
    """Reads a field's components together, with NaN where a flag rejects a vector. Threads may share it."""

    def __init__(
        self, name: str, components: Sequence[FrameReader], flags: Sequence[tuple[FrameReader, FlagRule]]
    ) -> None:
        self._name = name
        self._components = components
        self._flags = flags
        self._lock = threading.Lock()

    def read(self, start: int, stop: int) -> Floats:
        """Frames `start:stop` as `(frame, component, y, x)`."""
        start, stop, _ = slice(start, stop).indices(self._components[0].frames)
        stop = max(start, stop)
        with self._lock:
            try:
                fields = read_frames(self._components, start, stop)
                for flag, rejects in self._flags:
                    np.copyto(fields, np.nan, where=rejects(read_frames([flag], start, stop)))
            except (OSError, RuntimeError) as error:
                raise FlumecastError(f"{self._name} is damaged within frames {start} to {stop - 1}: {error}") from error
        return fields
