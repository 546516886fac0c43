import numpy as np

from robustsurg_deploy.description.views import PROBED_VIEWS
from robustsurg_deploy.runtime.views import ViewFinder
from robustsurg_deploy.training.scope_views import probe


def test_a_stored_probe_tells_its_views_apart_and_says_outside_when_in_doubt(monkeypatch):
    monkeypatch.setattr(probe, "STEPS", 300)
    random = np.random.default_rng(0)
    centres = random.normal(100, 5, (3, 40))
    labels = np.arange(300) % 3
    statistics = centres[labels] + random.normal(0, 2, (300, 40))
    finder = ViewFinder(probe.fit_probe(statistics, [PROBED_VIEWS[each] for each in labels]))
    picture = random.integers(0, 256, (4, 4, 3), np.uint8)
    assert tuple(finder(picture, centre) for centre in centres) == PROBED_VIEWS
    for doubtful in (centres[0] + centres[2]) / 2, centres[0] * np.nan:
        assert finder(picture, doubtful) == "outside"
