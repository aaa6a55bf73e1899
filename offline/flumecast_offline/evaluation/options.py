"""What a user can say about how a recording meets a model."""

from pathlib import Path
from typing import Literal, Self

from pydantic import NonNegativeFloat, PositiveFloat, model_validator

from flumecast.field_options import ReadOptions
from flumecast.instruments.options import LogOptions
from flumecast_offline.options.seeded import Seeded


class EvaluationOptions(Seeded):
    noise: NonNegativeFloat | None = None  # of simulated probes; by default, what the model was trained for
    clean: Literal["auto", "none"] = "auto"  # leave bad frames and outliers out of the truth
    training_frames: Literal["skip", "score"] = "skip"
    condition: str | None = None  # by default, the one that the model recognises most often
    freestream: PositiveFloat | None = None  # the recording's speed, for simulated probes
    probe_logs: tuple[Path, ...] = ()  # merged by time
    clock_offset: float | None = None
    scratch: Path | None = None
    read: ReadOptions = ReadOptions()
    log: LogOptions = LogOptions()

    @model_validator(mode="after")
    def _offset_has_a_log(self) -> Self:
        if self.clock_offset is not None and not self.probe_logs:
            raise ValueError("`clock_offset=` goes with `probe_logs=`")
        return self
