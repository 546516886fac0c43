"""What is needed to build a model's network again."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from robustsurg_deploy.support.settings import Strict

MAX_INPUT_SIDE = 4096
Place = Literal["stem", "layer1", "layer2", "layer3", "layer4"]
Method = Literal["baseline", "ibn", "robustnet", "snr", "robustsurg"]
Backbone = Literal[
    "resnet50",
    "mobilenet_v2",
    "shufflenet_v2",
    "lite",
    "dinov2_small",
    "dinov2_base",
    "frozen_dinov2_small",
    "frozen_dinov2_base",
]
StyleMixing = Literal["mixstyle", "dsu", "csu"]
Side = Annotated[int, Field(ge=32, le=MAX_INPUT_SIDE)]
Depth = Annotated[int, Field(ge=1, le=2)]
Width = Annotated[int, Field(ge=1)]
FULL_WIDTHS = (64, 128, 256, 512)  # ResNet-18's


class Veto(Strict):
    """Organs that become unnamed tissue unless a vote is sure that one of them is in view."""

    classes: tuple[str, ...]
    threshold: float  # on the vote, which is a logit
    own_vote: bool = False  # one that is fitted after training, not the presence gate's highest


class SegmentationArchitecture(Strict):
    backbone: Backbone = "resnet50"
    method: Method = "robustsurg"
    norm_places: tuple[Place, ...] = ("stem", "layer1", "layer2")
    snr_places: tuple[Place, ...] = ("layer1", "layer2", "layer3")
    lite_depths: tuple[Depth, Depth, Depth, Depth] = (1, 1, 2, 1)  # blocks kept of each stage
    lite_inner_widths: tuple[Width, Width, Width, Width] = FULL_WIDTHS  # inside those blocks
    presence_gate: bool = False  # a whole-picture vote on whether each organ is in view
    veto: Veto | None = None
    kinds: tuple[str, ...] = Field(default=(), max_length=7)  # adds the instrument outputs

    @model_validator(mode="after")
    def _transformers_are_plain(self) -> Self:
        if "dinov2" in self.backbone and self.method != "baseline":
            raise ValueError(f"{self.backbone} has no DIFE places; set method: baseline")
        return self

    @model_validator(mode="after")
    def _blocks_only_narrow(self) -> Self:
        if any(own > full for own, full in zip(self.lite_inner_widths, FULL_WIDTHS, strict=True)):
            raise ValueError(f"lite_inner_widths can be at most {list(FULL_WIDTHS)}")
        return self

    @model_validator(mode="after")
    def _a_veto_has_votes(self) -> Self:
        if self.veto and not self.presence_gate:
            raise ValueError("veto needs presence_gate")
        return self

    @property
    def is_frozen(self) -> bool:
        """Whether the backbone keeps its published weights, which a checkpoint then leaves out."""
        return self.backbone.startswith("frozen_")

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
