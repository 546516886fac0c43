"""Spread an archive over a Ray cluster whose machines see the same paths."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import ray

from robustsurg_deploy.backends.registry import BACKENDS
from robustsurg_deploy.jobs.archive import Batch, process_recording
from robustsurg_deploy.jobs.naming import output_name
from robustsurg_deploy.jobs.summary import Row
from robustsurg_deploy.support.errors import BackendError, one_line

CORES_PER_WORKER = 2
RETRIES = 3


def process_on_cluster(recordings: Sequence[Path], batch: Batch, address: str) -> Iterator[Row]:
    """Rows as they finish. Each worker loads the model once; a dead worker's file is redone."""
    if address == "local":  # a new head node would listen on the network and probe it
        raise BackendError("--ray joins a cluster; start one with ray start, and give its address")
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, RuntimeError, ValueError) as error:
        raise BackendError(f"cannot join Ray at {address}: {one_line(error)[:200]}") from None
    try:
        entry = BACKENDS.get(batch.choice.backend)
        gpus = 1 if entry and entry.on_gpu else 0
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        if gpus and not any(node.get("GPU") for node in nodes):
            raise BackendError(f"the cluster has no GPU for the {batch.choice.backend} back end")
        cores = min(CORES_PER_WORKER, max(node.get("CPU", 0) for node in nodes)) or 1
        task = ray.remote(num_cpus=cores, num_gpus=gpus, max_retries=RETRIES, max_calls=0)(
            process_recording
        )
        running = {task.remote(recording, batch): recording for recording in recordings}
        while running:
            (finished,), _ = ray.wait(list(running))
            recording = running.pop(finished)
            try:
                yield ray.get(finished)
            except ray.exceptions.RayError as error:
                note = one_line(error)[:200]
                yield Row(str(recording), "failed", name=output_name(recording), note=note)
    finally:
        ray.shutdown()
