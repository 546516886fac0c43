"""Check the agreement and latency of every GPU back end present. Fails if there is none.

python export/check_gpu.py [--model M] [--budget-ms 12]
"""

import argparse
import sys
from collections.abc import Iterator

from robustsurg_deploy import RobustSurgError, Segmenter
from robustsurg_deploy.backends.comparison import VerificationError
from robustsurg_deploy.backends.registry import BACKENDS, cpu_reference_for, load_backend
from robustsurg_deploy.backends.trust import agreement_with_cpu
from robustsurg_deploy.bench.timing import interleave, percentiles
from robustsurg_deploy.support.errors import BackendError, InputError, MissingExtraError, NoGpuError
from robustsurg_deploy.video.phantom import Phantom


def on_each_gpu_backend(model: str, faults: list[str]) -> Iterator[Segmenter]:
    for name in (name for name, entry in BACKENDS.items() if entry.on_gpu):
        try:
            yield Segmenter(model, name)
        except (InputError, MissingExtraError, NoGpuError) as absent:
            print(f"{name}: not checked: {absent}")
        except BackendError as error:
            faults.append(f"{name}: {error}")


def check(model: str, budget_ms: float, count: int) -> list[str]:
    faults: list[str] = []
    segmenters = list(on_each_gpu_backend(model, faults))
    if not segmenters:
        return [*faults, "no back end runs on a GPU here"]
    frames = [Phantom().draw(second)[0] for second in range(4)]
    for segmenter in segmenters:
        name = segmenter.backend.name
        on_cpu = load_backend(model, cpu_reference_for(segmenter.model_path))
        try:
            agreement = agreement_with_cpu(segmenter.engine, on_cpu)
        except VerificationError as error:
            faults.append(f"{name}: {error}")
            continue
        timed = {name: lambda index, run=segmenter: run(frames[index % len(frames)])}
        times = percentiles(interleave(timed, count)[name])
        print(f"{segmenter.backend}: {agreement.weakest_parts()}; frame to mask, ms: {times}")
        if times["p99"] > budget_ms:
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
