"""Where the scope can be, and the fitted probe that tells."""

from typing import Literal

from robustsurg_deploy.support.settings import Strict

View = Literal["inside", "trocar", "outside", "blank"]
PROBED_VIEWS: tuple[View, ...] = ("inside", "trocar", "outside")
VIEWS: tuple[View, ...] = (*PROBED_VIEWS, "blank")


def counts_as_inside(view: View | None) -> bool:
    """With a model that cannot tell, every frame does."""
    return view in ("inside", None)


class ViewProbe(Strict):
    """A network with one hidden layer, from a model's `statistics` to scores for PROBED_VIEWS.

    Each layer is base64 of little-endian float32 rows: one for each input, then the bias.
    """

    width: int  # of the hidden layer
    hidden: str
    output: str
