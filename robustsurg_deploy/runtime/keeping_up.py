"""Notice a live run that its model holds back, and name the quicker one."""

import contextlib
import logging
from collections.abc import Generator

from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.video.source import Source
from robustsurg_deploy.weights import QUICKEST_MODEL

WINDOW_S = 5.0
MAX_DROPPED_SHARE = 0.1
MIN_NETWORK_SHARE = 1 / 3  # of the time; below it, a quicker network would hardly help

log = logging.getLogger(__name__)


def advising_once(
    results: Generator[Result, None, None], source: Source
) -> Generator[Result, None, None]:
    """The same results. A window starts after a frame, so the slow first one is not judged."""
    with contextlib.closing(results):
        while first := next(results, None):
            yield first
            dropped_before = source.dropped
            frames, network_seconds = 0, 0.0
            for result in results:
                yield result
                frames += 1
                network_seconds += result.stage_seconds["infer"]
                if result.time - first.time >= WINDOW_S:
                    break
            else:
                return
            dropped = source.dropped - dropped_before
            share = dropped / (dropped + frames)
            network_share = network_seconds / (result.time - first.time)
            if share > MAX_DROPPED_SHARE and network_share > MIN_NETWORK_SHARE:
                log.warning(
                    "%s: the model cannot keep up, and %.0f%% of the frames are dropped; "
                    "--model %s is quicker",
                    source.name,
                    100 * share,
                    QUICKEST_MODEL,
                )
                yield from results
