"""The base of everything that is validated once and then never changes."""

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    """Refuses an unknown key, since a misspelt option would otherwise be ignored."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
