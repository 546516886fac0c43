"""The description of a model that checkpoints and model files both carry."""

import json
from typing import Literal, Self

from pydantic import Field, ValidationError

from robustsurg_deploy.description.architecture import (
    ClassificationArchitecture,
    SegmentationArchitecture,
    Side,
)
from robustsurg_deploy.description.classes import ClassInfo
from robustsurg_deploy.description.familiarity import ColourTest, DistanceTest
from robustsurg_deploy.description.vocabulary import Role
from robustsurg_deploy.support.errors import InputError, explain_invalid
from robustsurg_deploy.support.settings import Strict

FORMAT_VERSION = 3  # earlier versions lack only choices, and fields that have defaults
METADATA_KEY = "robustsurg"
NOT_STATED = "not stated"

Precision = Literal["fp32", "fp16", "int8"]
Task = Literal["segmentation", "classification"]

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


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
    scores: dict[str, float] = Field(default_factory=dict)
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

    @property
    def has_frozen_backbone(self) -> bool:
        architecture = self.architecture
        return isinstance(architecture, SegmentationArchitecture) and architecture.is_frozen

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
