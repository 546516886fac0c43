"""The service's answers, as OpenAPI describes them."""

from pydantic import BaseModel, Field

from robustsurg_deploy.description.views import View

Bounds = tuple[int, int, int, int]


class RunLengths(BaseModel):
    """A binary mask in COCO's packed form, which pycocotools.mask.decode reads."""

    size: tuple[int, int]
    counts: str


class InstrumentAnswer(BaseModel):
    name: str
    name_confidence: float
    confidence: float
    track: int | None = Field(description="Only on a stream.")
    tip: tuple[float, float] = Field(description="x and y, in pixels.")
    box: Bounds = Field(description="Top, left, bottom and right.")
    mask: RunLengths | None


class Answer(BaseModel):
    index: int
    time: float
    height: int
    width: int
    box: Bounds = Field(description="The scope's picture: top, left, bottom and right.")
    familiar: bool | None = Field(description="False if the frame is unlike the training data.")
    view: View | None = Field(
        description="Where the scope is. Rely only on frames that are inside."
    )
    confidence: float
    areas: dict[str, float] = Field(description="Each class's share of the scope's picture.")
    masks: dict[str, RunLengths] = Field(description="For each class that is present.")
    instruments: list[InstrumentAnswer]


class Health(BaseModel):
    status: str
    version: str
    model: str
    sha256: str
    classes: list[str]
    backend: str = Field(description="The engine that really runs.")
    precision: str
    device: str
