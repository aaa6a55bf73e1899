"""What a user can choose about cleaning the frames, and setting some aside."""

from typing import Literal

from pydantic import Field

from flumecast_offline.options.seeded import Seeded


class FlowOptions(Seeded):
    clean: Literal["auto", "none"] = "auto"  # flag outliers, and fill holes by gappy POD
    denoise: bool = False  # cut the POD spectrum where it turns flat
    holdout: float = Field(0.1, ge=0.02, le=0.5)  # the final share of the frames, which is scored
