"""Check the agreement and latency of every back end present. Fails if none runs on a GPU.

python export/check_gpu.py [--model M] [--budget-ms 12]
"""

import argparse
import sys
from collections.abc import Iterator

import numpy as np

from robustsurg_deploy import RobustSurgError, Segmenter
from robustsurg_deploy.backends.registry import BACKENDS
from robustsurg_deploy.bench.timing import interleave, percentiles
from robustsurg_deploy.support.errors import BackendError, InputError, MissingExtraError, NoGpuError
from robustsurg_deploy.video.phantom import Phantom

MIN_AGREEMENT = 97.0  # percent of pixels, with the first CPU back end


def present_backends(model: str, faults: list[str]) -> Iterator[Segmenter]:
    """CPU ones first."""
    for name in sorted(BACKENDS, key=lambda name: BACKENDS[name].on_gpu):
        try:
            yield Segmenter(model, name)
        except (InputError, MissingExtraError, NoGpuError) as absent:
            print(f"{name}: not checked: {absent}")
        except BackendError as error:
            faults.append(f"{name}: {error}")


def check(model: str, budget_ms: float, count: int) -> list[str]:
    faults: list[str] = []
    segmenters = list(present_backends(model, faults))
    if not any(BACKENDS[each.backend.name].on_gpu for each in segmenters):
        return [*faults, "no back end runs on a GPU here"]
    phantom = Phantom()
    frames = [phantom.draw(second)[0] for second in range(4)]
    extremes = [np.full_like(frames[0], level) for level in (0, 255)]
    expected = [segmenters[0](frame).mask for frame in frames]
    for segmenter in segmenters:
        name = segmenter.backend.name
        on_gpu = BACKENDS[segmenter.backend.name].on_gpu
        agreement = 100 * np.mean(np.equal([segmenter(frame).mask for frame in frames], expected))
        timed = {name: lambda index, run=segmenter: run(frames[index % len(frames)])}
        times = percentiles(interleave(timed, count if on_gpu else 5)[name])
        print(f"{segmenter.backend}: {agreement:.2f}% agreement; frame to mask, ms: {times}")
        if agreement < MIN_AGREEMENT:
            faults.append(
                f"{name}: agrees with {segmenters[0].backend.name} on only {agreement:.1f}%"
            )
        if not all(np.isfinite(segmenter(frame).logits).all() for frame in extremes):
            faults.append(f"{name}: logits are not finite on a black or white frame")
        if on_gpu and times["p99"] > budget_ms:
            faults.append(f"{name}: p99 is over {budget_ms:g} ms")
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="lite")
    parser.add_argument("--budget-ms", type=float, default=12)
    parser.add_argument("--frames", type=int, default=500)
    arguments = parser.parse_args()
    try:
        faults = check(arguments.model, arguments.budget_ms, max(1, arguments.frames))
    except RobustSurgError as error:
        faults = [str(error)]
    sys.exit(f"FAILED: {'; '.join(faults)}" if faults else 0)


if __name__ == "__main__":
    main()
