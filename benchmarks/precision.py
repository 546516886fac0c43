"""What INT8 and `tiny` cost in accuracy. Unlike a time, it holds on any machine."""

from pathlib import Path

from benchmarks.common import Figures
from benchmarks.latency import ways_to_run
from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.evaluation.scoring import score, summarise


def measure(data: Path) -> Figures:
    validation = open_dataset(data / "cholecseg8k").subset("val")
    return {
        name: {"merged_miou": summarise(score(model, validation))["merged"]["miou"]}
        for name, model in ways_to_run().items()
    }
