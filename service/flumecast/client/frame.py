"""A binary frame, as a client sees it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast.errors import FlumecastError
from flumecast.model import Estimates, Model, Status
from flumecast.wire import HEADER_START, Hello


@dataclass(slots=True)
class Frame:
    """What the server made of one sample. Its arrays are read-only views of the message."""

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

    @property
    def outputs(self) -> dict[str, float]:
        """Each output by its name, with `reply="outputs"`."""
        return self._by_output(0)

    @property
    def output_uncertainty(self) -> dict[str, float]:
        """The standard deviation of each one's error."""
        return self._by_output(1)

    def _by_output(self, row: int) -> dict[str, float]:
        if self.hello.reply != "outputs":
            raise FlumecastError('A frame has outputs only with reply="outputs".')
        return dict(zip((output.name for output in self.hello.outputs), self.data[row].tolist(), strict=True))

    @classmethod
    def parse(cls, message: bytes, hello: Hello) -> Frame:
        """The frame in a binary message, on the connection that began with `hello`."""
        seq, t, skipped, misfit, uncertainty, scale, history, status, condition = HEADER_START.unpack_from(message)
        n_channels = len(hello.channels)
        health_start = HEADER_START.size + 4 * n_channels
        return cls(
            seq=seq,
            t=t,
            skipped=skipped,
            misfit=misfit,
            uncertainty=uncertainty,
            scale=scale,
            history=history,
            status=Status(status),
            condition=hello.conditions[condition],
            values=np.frombuffer(message, "<f4", n_channels, HEADER_START.size),
            health=np.frombuffer(message, "u1", n_channels, health_start),
            data=np.frombuffer(message, "<f4", offset=hello.header_bytes).reshape(hello.shape),
            hello=hello,
        )


def decode(model: Model, frames: Sequence[Frame]) -> Floats:
    """The fields `(frame, component, y, x)` of frames of coefficients. Many at once cost far less each."""
    if any(frame.hello.reply != "coefficients" or frame.hello.digest != model.digest for frame in frames):
        raise FlumecastError('Decoding needs reply="coefficients" and the model of fetch_model(url, hello.digest).')
    estimates = Estimates(
        t=np.array([frame.t for frame in frames], float),
        coefficients=np.array([frame.data for frame in frames], np.float32),
        condition=np.array([model.conditions.index(frame.condition) for frame in frames], np.uint8),
        scale=np.array([frame.scale for frame in frames], np.float32),
        status=np.array([frame.status for frame in frames], np.uint8),
        health=np.array([frame.health for frame in frames], np.uint8),
        misfit=np.array([frame.misfit for frame in frames], np.float32),
        uncertainty=np.array([frame.uncertainty for frame in frames], np.float32),
        history=np.array([frame.history for frame in frames], np.float32),
        # These are not sent, and a field does not need them.
        absent=np.zeros((len(frames), 0), bool),
        doubt=np.zeros(len(frames), np.uint8),
        widening=np.ones(len(frames), np.float32),
        speed_error=np.zeros(len(frames), np.float32),
        outputs=np.zeros((len(frames), 0), np.float32),
        output_uncertainty=np.zeros((len(frames), 0), np.float32),
    )
    return model.decode(estimates)
