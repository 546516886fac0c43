"""One frame through the network."""

from dataclasses import dataclass

from robustsurg_deploy.backends.protocol import Backend, NetworkOutputs
from robustsurg_deploy.description.views import View
from robustsurg_deploy.runtime.familiarity import Familiarity
from robustsurg_deploy.runtime.instruments.finder import Finder
from robustsurg_deploy.runtime.views import ViewFinder
from robustsurg_deploy.scope.geometry import Scope
from robustsurg_deploy.scope.inputs import model_input
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.stopwatch import Stopwatch
from robustsurg_deploy.video.frame import Frame


@dataclass(frozen=True, kw_only=True, eq=False)
class Prediction:
    """The network's outputs for a frame, before anything is made of them."""

    frame: Frame
    scope: Scope
    model_input: Image  # what the network saw
    outputs: NetworkOutputs
    familiar: bool | None
    view: View | None
    stage_seconds: dict[str, float]


class Model:
    """A loaded engine that threads and sessions share."""

    def __init__(self, engine: Backend, views: bool = True) -> None:
        self.description = engine.description if views else engine.description.changed(views=None)
        self.finder = Finder(self.description)
        self._engine = engine
        self._is_familiar = Familiarity(self.description.familiarity)
        probe = self.description.views
        self._find_view = ViewFinder(probe) if probe else None

    def predict(self, frame: Frame, scope: Scope, *, overlap: bool = False) -> Prediction:
        """`overlap` is as in `Backend.infer`."""
        stopwatch = Stopwatch()
        scope_in_preview = scope.scaled(1 / frame.reduction)
        picture = model_input(frame.preview, scope_in_preview, self.description.input_size)
        stopwatch.end_stage("prepare")
        outputs = self._engine.infer(picture[None], overlap=overlap)
        assert outputs.statistics is not None
        familiar = self._is_familiar(outputs.statistics[0])
        view = None
        if self._find_view:
            view = self._find_view(scope_in_preview.box.crop(frame.preview), outputs.statistics[0])
        stopwatch.end_stage("infer")
        return Prediction(
            frame=frame,
            scope=scope,
            model_input=picture,
            outputs=outputs,
            familiar=familiar,
            view=view,
            stage_seconds=stopwatch.stage_seconds,
        )
