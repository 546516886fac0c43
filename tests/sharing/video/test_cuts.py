import numpy as np
import pytest

from robustsurg_deploy.description.views import VIEWS
from robustsurg_deploy.sharing.video.cuts import kept_frames

LETTERS = {view[0]: place for place, view in enumerate(VIEWS)}


@pytest.mark.parametrize(
    ("rate", "views", "expected"),
    [
        (4, "iiiiiioiiiiii", "####.....####"),  # half a second on both sides of one frame
        (4, "iiiiitiiiiiibiiiii", "####...####...####"),
        (4, "oiiiiiiioiiiiii", "...........####"),  # too little is left between them
        (0.2, "iioii", "#...#"),  # a margin is never less than a frame
        (4, "ii", "##"),
        (4, "oo", ".."),
    ],
)
def test_what_is_kept(rate, views, expected):
    starts = np.arange(len(views)) / rate
    kept = kept_frames(np.array([LETTERS[each] for each in views]), starts, starts + 1 / rate)
    assert "".join("#" if each else "." for each in kept) == expected
