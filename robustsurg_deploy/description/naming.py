"""What is fitted to a model so that its instruments' names can be trusted."""

from typing import Annotated

from pydantic import Field

from robustsurg_deploy.description.vocabulary import CLIPPER, SPECIMEN_BAG
from robustsurg_deploy.support.settings import Strict

Level = Annotated[float, Field(ge=0, le=1)]


class NameCalibration(Strict):
    """The defaults, for a model that was never fitted, are the fit of release 0.2.0's `lite`."""

    temperature: float = Field(default=1.26, ge=0.1, le=10)  # above 1, it makes the kinds less sure
    # The log odds that a typical head is an instrument's. A fainter one's kinds are less sure.
    clear_margin: float = Field(default=7.45, gt=0, allow_inf_nan=False)
    unknown_below: Level = 0.34  # a name that is less sure is not given
    # Higher levels, for the kinds that instruments of no known kind are taken for.
    stricter: dict[str, Level] = Field(default={CLIPPER: 0.45, SPECIMEN_BAG: 0.59})

    def sharpness(self, margin: float) -> float:
        """The power to which the kinds' probabilities are raised, for a head with this margin."""
        return min(1, margin / self.clear_margin) / self.temperature

    def level(self, kind: str) -> float:
        return max(self.unknown_below, self.stricter.get(kind, 0))
