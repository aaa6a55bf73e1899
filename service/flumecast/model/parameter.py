"""The number that tells a model's conditions apart, such as an angle of attack."""

from typing import Self

from pydantic import FiniteFloat, model_validator

from flumecast.frozen import Frozen


class Parameter(Frozen):
    """The first `n_recorded` conditions were trained on. Each later one is made of the two recorded ones beside it."""

    name: str
    unit: str = ""
    values: tuple[FiniteFloat, ...]  # one a condition
    n_recorded: int

    @model_validator(mode="after")
    def _has_one_between_each_pair(self) -> Self:
        if self.n_recorded < 2 or not len(self.values) == len(set(self.values)) == 2 * self.n_recorded - 1:
            raise ValueError("a parameter has two recorded values or more, and one between each pair of neighbours")
        return self

    @property
    def recorded(self) -> list[int]:
        """The conditions that were trained on, by rising value."""
        return sorted(range(self.n_recorded), key=self.values.__getitem__)

    @property
    def range(self) -> tuple[float, float]:
        """The least value and the greatest."""
        return min(self.values), max(self.values)
