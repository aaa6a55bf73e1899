"""What a user can say about field files where the files do not say it."""

import re
from typing import Literal

from pydantic import Field, field_validator

from flumecast.frozen import Frozen

FlagChoice = Literal["auto", "strict", "zero-good", "zero-bad", "ignore"]


class ReadOptions(Frozen):
    """How to read fields. Each is also a flag, and a key in a recipe's `[read]` table.

    ReadOptions(variables=("ux", "uy"), frames="0:1400", rate=750)
    """

    variables: tuple[str, ...] = Field(
        (), description="The variables or columns that hold the field, in the order u,v,w. Example: ux,uy"
    )
    coordinates: tuple[str, ...] = Field(
        (), max_length=3, description="The variables or columns that hold x,y or x,y,time."
    )
    columns: tuple[str, ...] = Field(
        (), description="Names for a table's columns, with - for one to skip. Example: x,y,-,u,v,mask"
    )
    axes: str | None = Field(
        None, description="The order of an array's axes: t (time), y, x, c (component). Example: yxt"
    )
    frames: str | None = Field(
        None, description="The frames to use, counted from 0: START:STOP[:STEP], STOP excluded. Example: 0:1400"
    )
    rate: float | None = Field(None, gt=0, description="Frames a second, in place of the files' own times.")
    length_scale: float = Field(1.0, gt=0, description="Multiplies x and y, for instance by mm per pixel.")
    length_unit: str | None = Field(None, description="The unit of x and y, after scaling.")
    velocity_scale: float = Field(1.0, gt=0, description="Multiplies the field's values.")
    velocity_unit: str | None = Field(None, description="The unit of the field's values, after scaling.")
    y_direction: Literal["up", "down"] | None = Field(None, description="Which way y and v grow in the picture.")
    flags: FlagChoice = Field("auto", description="How to read validity flags; strict also drops interpolated vectors.")

    @field_validator("axes")
    @classmethod
    def _as_letters(cls, axes: str | None) -> str | None:
        if axes is None:
            return None
        words = re.split(r"[,\s]+", axes.lower())  # "time, y, x" is "tyx" too
        letters = words[0] if len(words) == 1 else "".join(word[:1] for word in words)
        if len(set(letters)) < len(letters) or not {"x", "y"} <= set(letters) <= set("tcyx"):
            raise ValueError(f"{axes!r} must name x and y, and may name t and c, once each, as in tyx or yxt")
        return letters

    @field_validator("frames")
    @classmethod
    def _is_range(cls, frames: str | None) -> str | None:
        if frames is not None and not re.fullmatch(r"(-?\d+)?:(-?\d+)?(:[1-9]\d*)?", frames):
            raise ValueError(f"{frames!r} must be START:STOP or START:STOP:STEP, as in 0:1400, 1400: or ::2")
        return frames

    @property
    def frame_slice(self) -> slice:
        """`frames` as a slice."""
        ends = (self.frames or ":").split(":")
        return slice(*(int(end) if end else None for end in ends))

    def pick(self, count: int) -> range:
        """The chosen frames out of `count`."""
        return range(count)[self.frame_slice]


DEFAULT_OPTIONS = ReadOptions()
