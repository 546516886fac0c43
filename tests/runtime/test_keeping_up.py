from types import SimpleNamespace

import pytest

from robustsurg_deploy import Segmenter
from robustsurg_deploy.runtime import segmenter as segmenter_module
from robustsurg_deploy.runtime.keeping_up import advising_once
from robustsurg_deploy.video.phantom import Phantom


def advised(indices, network_seconds):
    """Takes those frames of a feed at 25 a second."""
    source = SimpleNamespace(name="feed", dropped=0)

    def results():
        for taken, index in enumerate(indices):
            source.dropped = index - taken
            yield SimpleNamespace(time=index / 25, stage_seconds={"infer": network_seconds})

    return [round(25 * result.time) for result in advising_once(results(), source)]


@pytest.mark.parametrize(
    ("indices", "network_seconds", "warnings"),
    [
        pytest.param(range(0, 1000, 2), 0.06, 1, id="a slow network"),
        pytest.param([*range(500), *range(500, 1000, 2)], 0.05, 1, id="slow after a while"),
        pytest.param(range(1000), 0.035, 0, id="just in time"),
        pytest.param(range(0, 1000, 2), 0.01, 0, id="a slow consumer"),
        pytest.param([*range(200), *range(205, 1000)], 0.035, 0, id="one hiccup"),
        pytest.param([], 0.06, 0, id="no frame"),
    ],
)
def test_tiny_is_named_once_if_the_network_drops_frames(indices, network_seconds, warnings, caplog):
    assert advised(indices, network_seconds) == list(indices)
    assert caplog.text.count("--model tiny") == warnings


@pytest.mark.parametrize(
    ("model", "live", "is_watched"),
    [("lite", True, True), ("lite", False, False), ("tiny", True, False)],
)
def test_only_live_runs_of_a_slower_model_are_watched(model, live, is_watched, monkeypatch):
    watched = []
    monkeypatch.setattr(
        segmenter_module, "advising_once", lambda results, source: watched.append(source) or results
    )
    assert list(Segmenter(model).stream([Phantom().draw(0)[0]], live=live))
    assert bool(watched) == is_watched
