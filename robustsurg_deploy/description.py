"""The description of a model that checkpoints and model files both carry."""

import json
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from robustsurg_deploy.errors import InputError, explain_invalid
from robustsurg_deploy.vocabulary import Role, colours_for, role_by_name

FORMAT_VERSION = 2  # version 1 lacks only fields that have defaults
METADATA_KEY = "robustsurg"
MAX_INPUT_SIDE = 4096
NOT_STATED = "not stated"

Place = Literal["stem", "layer1", "layer2", "layer3", "layer4"]
Method = Literal["baseline", "ibn", "robustnet", "snr", "robustsurg"]
Backbone = Literal[
    "resnet50", "mobilenet_v2", "shufflenet_v2", "lite", "dinov2_small", "dinov2_base"
]
StyleMixing = Literal["mixstyle", "dsu", "csu"]
Precision = Literal["fp32", "fp16", "int8"]
Task = Literal["segmentation", "classification"]
Byte = Annotated[int, Field(ge=0, le=255)]
Side = Annotated[int, Field(ge=32, le=MAX_INPUT_SIDE)]
Colour = tuple[Byte, Byte, Byte]
Depth = Annotated[int, Field(ge=1, le=2)]

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


class Strict(BaseModel):
    """Immutable settings that refuse a misspelt key."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ClassInfo(Strict):
    name: str
    colour: Colour
    validated: bool = True  # False: kept in masks, but drawn and named only on request
    role: Role = "anatomy"

    @model_validator(mode="before")
    @classmethod
    def _role_by_name(cls, given: Any) -> Any:
        is_named = isinstance(given, dict) and isinstance(given.get("name"), str)
        return {"role": role_by_name(given["name"])} | given if is_named else given


def describe_classes(
    names: Sequence[str], roles: Sequence[Role], validated: Sequence[bool] | None = None
) -> tuple[ClassInfo, ...]:
    columns = names, colours_for(names, roles), validated or [True] * len(names), roles
    return tuple(
        ClassInfo(name=name, colour=colour, validated=is_validated, role=role)
        for name, colour, is_validated, role in zip(*columns, strict=True)
    )


class Veto(Strict):
    """Organs that become unnamed tissue unless the presence gate is sure of one of them."""

    classes: tuple[str, ...]
    threshold: float  # on the highest of their votes, which are logits


class SegmentationArchitecture(Strict):
    backbone: Backbone = "resnet50"
    method: Method = "robustsurg"
    norm_places: tuple[Place, ...] = ("stem", "layer1", "layer2")
    snr_places: tuple[Place, ...] = ("layer1", "layer2", "layer3")
    lite_depths: tuple[Depth, Depth, Depth, Depth] = (1, 1, 2, 1)  # blocks kept of each stage
    presence_gate: bool = False  # a whole-picture vote on whether each organ is in view
    veto: Veto | None = None
    kinds: tuple[str, ...] = Field(default=(), max_length=7)  # adds the instrument outputs

    @model_validator(mode="after")
    def _transformers_are_plain(self) -> Self:
        if self.backbone.startswith("dinov2") and self.method != "baseline":
            raise ValueError(f"{self.backbone} has no DIFE places; set method: baseline")
        return self

    @model_validator(mode="after")
    def _a_veto_has_votes(self) -> Self:
        if self.veto and not self.presence_gate:
            raise ValueError("veto needs presence_gate")
        return self

    @property
    def whitened(self) -> tuple[Place, ...]:
        return self.norm_places if self.method in ("robustnet", "robustsurg") else ()

    def block_at(self, place: Place) -> Literal["snr", "plain", "affine"] | None:
        """The normalisation that the method puts at a place."""
        if self.method in ("snr", "robustsurg") and place in self.snr_places:
            return "snr"
        if place in self.whitened:
            return "plain"
        return "affine" if self.method == "ibn" and place in self.norm_places else None


class ClassificationArchitecture(Strict):
    backbone: Literal["resnet18"] = "resnet18"
    disentangle: bool = True  # split the stem into structure and style
    reconstruction_size: Annotated[int, Field(ge=4, le=MAX_INPUT_SIDE)] | None = 48
    style_mixing: StyleMixing | None = None


class DistanceTest(Strict):
    """A low-rank Gaussian over one slice of the network's `statistics` output."""

    start: int
    stop: int
    rows: str  # base64 of little-endian float32 rows: centre, scale, axes
    variances: tuple[float, ...]  # along the axes
    residual_variance: float
    threshold: float = 0  # a frame that scores above it is unfamiliar


class ColourTest(Strict):
    """A linear score over the first statistics, high for colours or scenes unlike tissue."""

    weights: tuple[float, ...]
    bias: float
    threshold: float = 0


class SeenFrames(Strict):
    """Short hashes of the frames that a model met, which name no file, video or patient."""

    trained: str = ""  # separated by spaces
    held_out: str = ""


class ModelDescription(Strict):
    format_version: int = FORMAT_VERSION
    name: str
    task: Task = "segmentation"
    classes: tuple[ClassInfo, ...] = Field(min_length=2, max_length=200)
    input_size: tuple[Side, Side]  # height, width
    mean: tuple[float, float, float] = (
        IMAGENET_MEAN  # of RGB in 0..1; a classifier uses each image's own
    )
    std: tuple[float, float, float] = IMAGENET_STD
    framing: bool = True  # crop to the scope's picture before resizing
    architecture: SegmentationArchitecture | ClassificationArchitecture
    trained: bool = True
    training_data: tuple[str, ...] = ()
    seen: SeenFrames = SeenFrames()
    licence: str = NOT_STATED
    scores: dict[str, float] = {}
    familiarity: tuple[DistanceTest | ColourTest, ...] = ()
    precision: Precision = "fp32"
    parameters: int | None = None  # of the folded network; model files only
    gmac: float | None = None

    @property
    def class_names(self) -> tuple[str, ...]:
        return tuple(info.name for info in self.classes)

    @property
    def roles(self) -> tuple[Role, ...]:
        return tuple(info.role for info in self.classes)

    def class_ids(self, role: Role) -> list[int]:
        return [index for index, info in enumerate(self.classes) if info.role == role]

    def changed(self, **changes: object) -> Self:
        """A copy with some fields replaced, validated again."""
        try:
            return self.model_validate(dict(self) | changes)
        except ValidationError as error:
            raise explain_invalid(error, self.name) from None

    @classmethod
    def from_metadata(cls, metadata: dict[str, str] | None, source: object) -> Self:
        try:
            content = json.loads((metadata or {})[METADATA_KEY])
            is_newer = content["format_version"] > FORMAT_VERSION
        except (KeyError, TypeError, ValueError):
            raise InputError(
                f"{source}: has no model description; it was not written by robustsurg-deploy"
            ) from None
        if is_newer:
            raise InputError(
                f"{source}: has format version {content['format_version']}, this release reads "
                f"up to {FORMAT_VERSION}; upgrade robustsurg-deploy"
            )
        try:
            return cls.model_validate(content | {"format_version": FORMAT_VERSION})
        except ValidationError as error:
            raise explain_invalid(error, source) from None
