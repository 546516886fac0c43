"""The base of all settings that are read from a file."""

from pydantic import BaseModel, ConfigDict


class Strict(BaseModel):
    """Immutable settings that refuse a misspelt key."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
