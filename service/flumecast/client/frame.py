"""A binary frame, as a client sees it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flumecast.arrays import Floats, Ints
from flumecast.errors import FlumecastError
from flumecast.model import Estimates, Model, Status
from flumecast.wire import HEADER_START, Hello


@dataclass(slots=True)
class Frame:
    """Its arrays are read-only views of the message."""

    seq: int
    t: float
    skipped: int  # seqs passed over just before it, because the watcher was slow or asked for a rate
    misfit: float  # over 1 is out of range
    uncertainty: float  # the expected r.m.s. error of the field, in its units
    scale: float
    history: float  # the share of the model's memory that the feed filled
    status: Status
    condition: str
    values: Floats  # (channel,), the raw sample
    health: Ints  # (channel,), each a `Health`
    data: Floats  # of `hello.shape`
    hello: Hello = field(repr=False)

    @classmethod
    def parse(cls, message: bytes, hello: Hello) -> "Frame":
        seq, t, skipped, misfit, uncertainty, scale, history, status, condition = HEADER_START.unpack_from(message)
        channels, start = len(hello.channels), HEADER_START.size
        values = np.frombuffer(message, "<f4", channels, start)
        health = np.frombuffer(message, "u1", channels, start + 4 * channels)
        data = np.frombuffer(message, "<f4", offset=hello.header_bytes).reshape(hello.shape)
        figures = seq, t, skipped, misfit, uncertainty, scale, history
        return cls(*figures, Status(status), hello.conditions[condition], values, health, data, hello)


def decode(model: Model, frames: Sequence[Frame]) -> Floats:
    """The fields `(frame, component, y, x)` of frames of coefficients. Many at once cost far less each."""
    if any(frame.hello.reply != "coefficients" or frame.hello.digest != model.digest for frame in frames):
        raise FlumecastError('Decoding needs reply="coefficients" and the model of fetch_model(url, hello.digest).')

    def column(name: str, dtype: type) -> NDArray[Any]:
        return np.array([getattr(frame, name) for frame in frames], dtype)

    estimates = Estimates(
        t=column("t", float),
        coefficients=column("data", np.float32),
        condition=np.array([model.conditions.index(frame.condition) for frame in frames], np.uint8),
        absent=np.zeros((len(frames), 0), bool),  # not sent, and needed only for the uncertainty layer
        **{name: column(name, np.uint8) for name in ("status", "health")},
        **{name: column(name, np.float32) for name in ("scale", "misfit", "uncertainty", "history")},
    )
    return model.decode(estimates)
