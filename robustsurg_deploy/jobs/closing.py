"""End a run's outputs. One that cannot be finished does not cost the others."""

import contextlib
from collections.abc import Iterator, Sequence

from robustsurg_deploy.jobs.outcome import INTERRUPTED, Outcome
from robustsurg_deploy.outputs.records import Tally
from robustsurg_deploy.outputs.sinks import Sink
from robustsurg_deploy.runtime.pipeline import Worker
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.support.errors import without_folders


def close_outputs(
    sinks: Sequence[Sink], workers: Sequence[Worker[Result]], tally: Tally, outcome: Outcome
) -> None:
    closings = [_Closing(*pair, outcome) for pair in zip(sinks, workers, strict=True)]
    for closing in closings:
        closing.drain()
    for closing in closings:
        closing.close()
        closing.record(tally)


class _Closing:
    """One output's last steps. A fault in them is the run's, but only this output is partial."""

    def __init__(self, sink: Sink, worker: Worker[Result], outcome: Outcome) -> None:
        self._sink = sink
        self._destination = sink.destination
        self._worker = worker
        self._outcome = outcome
        self._partial = outcome.partial

    def drain(self) -> None:
        with self._noting_faults():
            self._worker.finish()

    def close(self) -> None:
        with self._noting_faults():
            if self._destination:
                self._destination.require_in_place()  # closing would make its folder anew
            if not self._worker.is_busy:
                self._sink.close(self._partial)

    def record(self, tally: Tally) -> None:
        if self._destination is None:
            return
        if not self._partial:
            with self._noting_faults():
                self._destination.complete(tally)
        if self._partial:
            self._destination.abandon(self._partial)
            self._outcome.partial_paths.append(self._destination.working)
        else:
            self._outcome.paths.append(self._destination.path)

    @contextlib.contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            self._partial = self._partial or INTERRUPTED
            self._outcome.interrupt()
        except Exception as error:
            fault = self._destination.explain(error) if self._destination else error
            self._partial = self._partial or without_folders(fault)
            self._outcome.fail(fault)
