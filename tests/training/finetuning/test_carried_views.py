"""The probe for views, after fine-tuning has moved the statistics that it reads."""

import numpy as np
import torch

from robustsurg_deploy.backends.trial_frames import drawn_frames
from robustsurg_deploy.description.views import ViewProbe
from robustsurg_deploy.models.checkpoint import load_segmenter
from robustsurg_deploy.runtime.views import ViewFinder
from robustsurg_deploy.training.finetuning import views
from robustsurg_deploy.training.finetuning.delivery import limits_of
from robustsurg_deploy.training.scope_views.probe import encoded_layer

PASS_ON = encoded_layer(np.eye(3), np.zeros(3))
PROBE = ViewProbe(width=3, hidden=PASS_ON, output=PASS_ON)  # the largest statistic is the view


def answers(probe, statistics):
    return ViewFinder(probe).scores(statistics).argmax(axis=1)


def statistics_of(count, seed):
    random = np.random.default_rng(seed)
    return 5 * np.eye(3)[random.integers(3, size=count)] + random.random((count, 3))


def test_it_follows_statistics_that_moved():
    def moved(statistics):
        return 2 * np.roll(statistics, 1, axis=1) + [3, 0, 0]

    old, unseen = statistics_of(600, 0), statistics_of(100, 1)
    wanted = answers(PROBE, unseen)
    assert (answers(PROBE, moved(unseen)) != wanted).all()
    assert (answers(views.refitted(PROBE, old, moved(old)), moved(unseen)) == wanted).all()


def test_it_is_dropped_and_that_is_said_if_the_statistics_no_longer_tell(segmenter):
    assert views.refitted(PROBE, statistics_of(600, 0), statistics_of(600, 1)) is None
    start = segmenter.description
    assert "cannot tell when the scope" in limits_of(start.changed(views=None), start, ())[0]
    assert not any("scope" in line for line in limits_of(start, start, ()))


def test_changed_weights_get_a_probe_that_answers_as_the_starts_did(phantom_data, monkeypatch):
    (start, description), (tuned, _) = load_segmenter("lite"), load_segmenter("lite")
    frames = sorted((phantom_data / "images").iterdir())
    assert views.carried_probe(start, tuned, description, frames) == description.views
    with torch.no_grad():
        next(tuned.encoder.parameters()).mul_(1.3)
    monkeypatch.setattr(views, "EXAMPLES", 18)
    probe = views.carried_probe(start, tuned, description, frames)

    (picture,) = drawn_frames(description, 1)
    old, new = (views._statistics(network, picture) for network in (start, tuned))
    wanted = ViewFinder(description.views).scores(old)
    kept, carried = (
        np.abs(ViewFinder(each).scores(new) - wanted).max() for each in (description.views, probe)
    )
    assert carried < kept
