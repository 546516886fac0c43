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
from robustsurg_deploy.description.naming import NameCalibration
from robustsurg_deploy.description.views import ViewProbe
from robustsurg_deploy.description.vocabulary import Role, catch_all_instrument, kind_by_name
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
    views: ViewProbe | None = None
    naming: NameCalibration = NameCalibration()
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

    @property
    def learnt_kinds(self) -> tuple[str, ...]:
        """Those of the network's output for kinds, if it has one."""
        architecture = self.architecture
        return architecture.kinds if isinstance(architecture, SegmentationArchitecture) else ()

    @property
    def kinds(self) -> tuple[str, ...]:
        """What its instruments can be called: the learnt kinds, then any further classes."""
        names = [self.classes[index].name for index in self.class_ids("instrument")]
        learnt = self.learnt_kinds if names else ()
        catch_all = catch_all_instrument(names) if learnt else None
        by_class = [kind_by_name(name) for name in names if name != catch_all]
        return tuple(dict.fromkeys([*learnt, *by_class]))

    def class_of_kind(self, kind: str) -> int | None:
        """The class of that name, or else the one that takes all other kinds, if there is one."""
        ids = {self.classes[index].name: index for index in self.class_ids("instrument")}
        own = next((name for name in ids if kind_by_name(name) == kind), None)
        name = own or catch_all_instrument(ids)
        return ids[name] if name else None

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
        except (KeyError, TypeError, ValueError, RecursionError):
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
