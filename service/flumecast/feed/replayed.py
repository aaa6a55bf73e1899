"""How far a replay has come. The checksum tells whether a later one is of the same data, whatever its name."""

import json
from dataclasses import dataclass
from typing import Self

from flumecast.feed.spool.spool import Spool

_NAME = "replay"


@dataclass(frozen=True)
class Replayed:
    """The first `count` samples have been sent."""

    count: int = 0
    checksum: int = 0

    @classmethod
    def of(cls, spool: Spool) -> Self:
        """What the run's latest replay left."""
        return cls(*json.loads(spool.positions.get(_NAME, "[]")))

    def as_positions(self) -> dict[str, str]:
        """For `Sender.send`."""
        return {_NAME: json.dumps([self.count, self.checksum])}
