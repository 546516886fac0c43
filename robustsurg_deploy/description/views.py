"""Where the scope can be, and the fitted probe that tells."""

from typing import Literal

from robustsurg_deploy.support.settings import Strict

View = Literal["inside", "trocar", "outside", "blank"]
VIEWS: tuple[View, ...] = ("inside", "trocar", "outside", "blank")


class ViewProbe(Strict):
    """A network with one hidden layer, from a model's `statistics` to the first three views.

    Each layer is base64 of little-endian float32 rows: one for each input, then the bias.
    """

    width: int  # of the hidden layer
    hidden: str
    output: str
