"""What a user can choose about the basis."""

from pathlib import Path
from typing import Literal, Self

from pydantic import model_validator

from flumecast_offline.options.seeded import Seeded

BasisName = Literal["pod", "elm", "elm-gs"]


class BasisOptions(Seeded):
    basis: BasisName = "pod"
    basis_file: Path | None = None  # the user's own modes

    @model_validator(mode="after")
    def _one_basis(self) -> Self:
        if self.basis_file and self.basis != "pod":
            raise ValueError("`basis_file=` is a basis in itself: leave out `basis=`")
        return self

    @property
    def basis_is_orthonormal(self) -> bool:
        """Whether the modes are orthonormal and ordered as they come."""
        return self.basis != "elm"
