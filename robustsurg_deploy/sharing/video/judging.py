"""Say of every frame of a recording where the scope is. No frame is skipped or steadied."""

import contextlib
from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from robustsurg_deploy.description.views import PROBED_VIEWS, View
from robustsurg_deploy.runtime.model import Model
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.runtime.session import Frames
from robustsurg_deploy.runtime.views import ViewFinder
from robustsurg_deploy.scope.following import SteadyFraming
from robustsurg_deploy.scope.geometry import Scope
from robustsurg_deploy.video.frame import Frame
from robustsurg_deploy.weights import DEFAULT_MODEL


class Verdict(NamedTuple):
    frame: Frame
    view: View
    doubt: float  # the probe's chance that it is not inside the body
    scope: Scope


def judge_for(segmenter: Segmenter) -> Segmenter:
    """Itself if it can tell views, and else the bundled model."""
    if segmenter.description.views:
        return segmenter
    return Segmenter(DEFAULT_MODEL, threads=segmenter.cores.limit)


def verdicts(frames: Frames, judge: Segmenter) -> Generator[Verdict, None, None]:
    assert judge.description.views is not None
    probe = ViewFinder(judge.description.views)
    model = Model(judge.engine)
    framing = SteadyFraming()
    with contextlib.closing(frames):
        for frame in frames:
            framing.update(frame.preview)
            prediction = model.predict(frame, framing.scope.scaled(frame.reduction))
            assert prediction.view is not None and prediction.outputs.statistics is not None
            scores = probe.scores(prediction.outputs.statistics[0])
            odds = np.exp(scores - scores.max())
            doubt = float(1 - odds[PROBED_VIEWS.index("inside")] / odds.sum())
            yield Verdict(frame, prediction.view, doubt, framing.scope)
