"""Every message that crosses a socket, binary and JSON. docs/protocol.md describes them."""

import struct
from functools import cache
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from flumecast.model import Calibration, Channel, Event, Grid, Output

MAX_SEQ = 2**53 - 1  # exact in JavaScript and in MATLAB's doubles
MAX_MESSAGE_BYTES = 16 * 2**20  # from a client, so that one message cannot fill the server's memory
REFUSED = 1008  # the close code after which trying again is no use
RESTARTING = 1012  # the close code that asks a client to come back
NOT_RECORDED = ("bad_sample", "late")  # the codes of errors whose seqs are gaps
HEADER_START = struct.Struct("<QdI4fBB2x")  # `header_dtype` up to its values

Records = NDArray[np.void]  # of `sample_dtype` or `header_dtype`
Reply = Literal["ack", "field", "coefficients", "points", "outputs"]
Seq = Annotated[int, Field(ge=0, le=MAX_SEQ)]


@cache
def sample_dtype(channels: int) -> np.dtype[np.void]:
    """A binary sample. A NaN value is missing; a NaN time is `seq / rate`."""
    return np.dtype([("seq", "<u8"), ("t", "<f8"), ("values", "<f4", (channels,))])


@cache
def header_dtype(channels: int) -> np.dtype[np.void]:
    """The start of a binary frame, padded to a multiple of 8 bytes. The float32 payload follows it."""
    return np.dtype(
        [
            ("seq", "<u8"),
            ("t", "<f8"),
            ("skipped", "<u4"),
            ("misfit", "<f4"),
            ("uncertainty", "<f4"),
            ("scale", "<f4"),
            ("history", "<f4"),
            ("status", "u1"),
            ("condition", "u1"),
            ("reserved", "<u2"),
            ("values", "<f4", (channels,)),
            ("health", "u1", (channels,)),
        ],
        align=True,
    )


def _whole(number: object) -> object:
    """LabVIEW and MATLAB may write a counter as 3.0."""
    return int(number) if isinstance(number, float) and number.is_integer() else number


class Sample(BaseModel):
    """One sample as JSON. A null value is missing."""

    model_config = ConfigDict(strict=True, extra="forbid")

    type: Literal["sample"] = "sample"
    seq: Annotated[Seq, BeforeValidator(_whole)] | None = None
    t: float | None = None
    values: list[float | None]


class Auth(BaseModel):
    """The first message of a client that cannot set a header. Ignored where no token is needed."""

    type: Literal["auth"] = "auth"
    token: str = Field(repr=False)


class Calibrate(BaseModel):
    """Corrects the run's samples from the next one on. The record keeps the raw values."""

    type: Literal["calibration"] = "calibration"
    calibration: Calibration | None


class Seen(BaseModel):
    """Lets the server send this many more frames, on a socket opened with `ahead`."""

    type: Literal["seen"] = "seen"
    frames: int = Field(default=1, ge=1, le=2**31)


class Hello(BaseModel):
    """The server's first message on every socket: the run, its model, and the layout of the frames to come."""

    type: Literal["hello"] = "hello"
    run: str
    run_id: str | None = None  # differs between two runs that had the same name; None before it has begun
    model: str
    digest: str
    next_seq: int  # for a feeder, every earlier seq is on disk or a gap
    last_t: float | None
    rate: float
    time_unit: str | None
    channels: tuple[Channel, ...]
    outputs: tuple[Output, ...] = ()
    grid: Grid
    conditions: tuple[str, ...]
    calibration: Calibration | None
    state: Event | None  # the latest event
    header_bytes: int
    reply: Reply
    shape: tuple[int, ...]  # of the payload: (layer, y, x), (layer, point), (2, output) or (mode,)
    layers: tuple[str, ...]
    x: tuple[float, ...]  # of the payload's columns or points
    y: tuple[float, ...]


class Ack(BaseModel):
    """Every seq up to this one is on disk or recorded as a gap."""

    type: Literal["ack"] = "ack"
    seq: int


class Gap(BaseModel):
    """Seqs `first` to `last` have no sample, and never will."""

    type: Literal["gap"] = "gap"
    first: int
    last: int
    reason: str


class Change(Event):
    """An `Event` on the wire."""

    type: Literal["event"] = "event"


class Heartbeat(BaseModel):
    """Sent to watchers twice a second."""

    type: Literal["heartbeat"] = "heartbeat"
    live: bool  # a feeder is connected
    next_seq: int
    acked: int  # -1 before the first ack
    rate: float = 0  # samples a second, lately
    idle: float | None = None  # seconds since the latest sample came, if one has since the run was opened
    latency: float | None = None  # seconds from a sample's arrival to its frame's sending, lately, on this socket
    skipped: int = 0  # on this socket, in all
    fault: str | None = None  # why the run is not being recorded, or not reaching this replica


class Error(BaseModel):
    """The one error shape, on sockets and in REST."""

    type: Literal["error"] = "error"
    code: str
    message: str
    seq: int | None = None  # the first sample concerned
    last: int | None = None  # and the last


Command = Auth | Calibrate | Seen  # from a client
Notice = Hello | Ack | Gap | Change | Heartbeat | Error  # from the server
COMMAND: TypeAdapter[Command] = TypeAdapter(Annotated[Command, Field(discriminator="type")])
NOTICE: TypeAdapter[Notice] = TypeAdapter(Annotated[Notice, Field(discriminator="type")])


def parse_notice(message: str | bytes) -> Notice | None:
    """A server's message; None if its type is unknown. A newer server may add types, and keys at any depth."""
    try:
        return NOTICE.validate_json(message, extra="ignore")
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["type"] == "union_tag_invalid" and not fault["loc"]:
            return None
        raise


def samples_from(seq: Any, t: Any, values: NDArray[Any]) -> Records:
    """Binary samples from `(sample, channel)` values. `seq` and `t` are one for each, or one for all."""
    samples = np.empty(len(values), sample_dtype(values.shape[1]))
    samples["seq"] = seq
    samples["t"] = t
    samples["values"] = values
    return samples
