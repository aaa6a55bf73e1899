"""The one option that every job has."""

from pydantic import Field

from flumecast.frozen import Frozen

SEEDS = 2**31  # JAX takes no more


class Seeded(Frozen):
    """The same seed gives the same result on the same machine."""

    seed: int = Field(0, ge=0, lt=SEEDS)
