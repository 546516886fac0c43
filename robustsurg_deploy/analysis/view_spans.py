"""The stretches of a recording in which the scope stayed in one view."""

from dataclasses import dataclass

from robustsurg_deploy.analysis.first_pass import Observation
from robustsurg_deploy.description.views import VIEWS, View


@dataclass
class ViewSpan:
    view: View
    start: float
    end: float
    first_index: int
    last_index: int

    @property
    def seconds(self) -> float:
        return self.end - self.start


class ViewSpans:
    """Empty for a model that cannot tell the view. A gap in a feed ends a span."""

    def __init__(self) -> None:
        self.all: list[ViewSpan] = []

    def add(self, frame: Observation) -> None:
        last = self.all[-1] if self.all else None
        if last and last.view == frame.view and frame.time - last.end < frame.seconds:
            last.end = frame.end
            last.last_index = frame.index
        elif frame.view:
            self.all.append(ViewSpan(frame.view, frame.time, frame.end, frame.index, frame.index))

    def of(self, view: View) -> list[ViewSpan]:
        return [span for span in self.all if span.view == view]

    def seconds(self) -> dict[View, float] | None:
        if not self.all:
            return None
        return {view: round(sum(span.seconds for span in self.of(view)), 3) for view in VIEWS}
