"""A recipe: every setting of a training run, read from YAML."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)
from pydantic import NonNegativeFloat as Weight

from robustsurg_deploy.description.architecture import (
    ClassificationArchitecture,
    SegmentationArchitecture,
    Side,
)
from robustsurg_deploy.description.model import NOT_STATED
from robustsurg_deploy.description.vocabulary import Role
from robustsurg_deploy.support.documents import MAX_YAML_DEPTH, parse_yaml, read_yaml
from robustsurg_deploy.support.errors import InputError, explain_invalid
from robustsurg_deploy.support.settings import Strict

Proportion = Annotated[float, Field(ge=0, le=1)]


class Schedule(Strict):
    optimizer: Literal["sgd", "adam", "adamw", "muon"] = "sgd"
    learning_rate: PositiveFloat = 0.01
    backbone_rate_scale: Weight = 1  # 0 freezes it, and saves its backward pass
    frozen: tuple[str, ...] = ()  # patterns for the names of weights that stay as they are
    freeze_norms: bool = False  # batch norms keep their statistics, which few frames would skew
    momentum: Proportion = 0.9
    weight_decay: Weight = 5e-4
    decay_power: Weight = 0.9  # polynomial decay; 0 keeps the rate constant
    decay_reach: Proportion = 1  # how far down that curve the run goes, if another stage follows
    warmup_steps: NonNegativeInt = 0
    batch_size: int = Field(default=8, ge=2)  # in each process; batch norm needs two
    epochs: PositiveInt = 100
    steps_per_epoch: PositiveInt | None = None  # default: as many frames as the data has
    patience: PositiveInt | None = 20  # epochs without a better score before stopping
    average_decay: Proportion | None = None  # score and save a moving average of the weights
    clip_gradient_norm: PositiveFloat | None = None


class ExtraData(Strict):
    """A second dataset, perhaps with coarser labels; only its training split is used."""

    path: Path  # from --data
    classes: str | None = None
    merge_into_rest: tuple[str, ...] = ()
    share: Proportion = 0.5  # of each batch
    has_masks: bool = True  # False for pictures that only a model has labelled
    labelled_as: str | None = None  # its name in data.model_labels


class UnfamiliarData(Strict):
    """Pictures that are not surgery. They train as background, and fit a familiarity test."""

    path: Path  # from --data
    share: Proportion = 0.03
    held_out: float = Field(default=0.25, ge=0, lt=1)  # the last share of them is never used
    credit: str = ""


class Data(Strict):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    classes: str | None = None
    roles: dict[str, Role] = Field(default_factory=dict)  # of classes, over their file's
    # A listed class that no frame shows: the start's opinion of it is kept, or it is not there.
    unused_classes: Literal["kept", "absent"] = "kept"
    # "frame" is the paper's, and leaks. With "none", the scores are of training frames.
    split: Literal["video", "frame", "none"] = "video"
    validation_videos: tuple[str, ...] = ()
    validation_share: float = Field(
        default=0.15, gt=0, lt=1
    )  # if the data names no validation split
    leave_out: tuple[str, ...] = ()  # patterns for the paths of frames that must not train
    more_classes: tuple[str, ...] = ()  # that only the extra sets teach; they get the next ids
    balance_videos: Proportion = 0  # 1 draws every video equally often, 0 every frame
    balance_classes: Proportion = 0  # how much to favour frames that hold a rare class
    extra: tuple[ExtraData, ...] = ()
    labellers: tuple[str, ...] = ()  # checkpoints that narrow a set of classes to one, if sure
    model_labels: Path | None = None  # an archive of such opinions, made beforehand
    unfamiliar: UnfamiliarData | None = None

    @property
    def own_share(self) -> float:
        """What the other sets leave of each batch."""
        return 1 - sum(other.share for other in (*self.extra, self.unfamiliar) if other)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.own_share <= 0:
            raise ValueError("the shares of the extra sets must add up to less than 1")
        for extra in self.extra:
            if not (self.model_labels if extra.labelled_as else extra.has_masks):
                raise ValueError(f"{extra.path} needs both labelled_as and data.model_labels")
        return self


class Augmentation(Strict):
    """Strengths first, then chances per frame. The defaults are the paper's kinds."""

    scale: tuple[PositiveFloat, PositiveFloat] = (0.5, 2)
    stretch: Weight = 0  # log of the largest change of aspect
    rotation_degrees: Weight = 0
    jitter: Proportion = 0.4  # brightness, contrast and saturation
    hue: Proportion = 0.05  # of a full turn
    white_balance: Proportion = 0
    gamma: Weight = 0
    blur: Proportion = 0.5
    borrow_colours: Proportion = 0  # from another frame of the batch
    uneven_light: Proportion = 0
    overexposure: Proportion = 0
    defocus: Proportion = 0
    captions: Proportion = 0  # a line of text, which keeps the labels beneath it
    smoke: Proportion = 0
    glare: Proportion = 0
    noise: Proportion = 0
    compression: Proportion = 0
    scope_circle: Proportion = 0
    port_wall: Proportion = (
        0  # the view from inside a trocar, labelled as one, or else as an instrument
    )
    blank: Proportion = 0  # one flat colour, as when a signal is lost
    mix_frames: Proportion = 0
    paste_instruments: Proportion = 0
    shrink_pasted: Proportion = 0  # of those, the share that look further away
    recolour_instruments: Proportion = 0
    draw_instruments: Proportion = 0  # a made-up one, labelled as any instrument
    draw_gauze: Proportion = 0  # a made-up swab, labelled as background
    discolour_tissue: Proportion = 0  # a patch of it, labelled as anything but an instrument
    small_steps: Proportion = 0  # whole steps at `small_size`, so that the model runs there too
    small_size: tuple[Side, Side] = (160, 224)


class FeatureCacheSettings(Strict):
    """For a frozen backbone, which may be the teacher's."""

    folder: Path | None = None  # default: in the run's folder
    copies: Weight = 1  # changed views for each frame, dealt out by the sets' shares


class Loss(Strict):
    auxiliary: Weight = 0.4
    dice: Weight = 0
    instrument_dice: Weight = 0  # of all instruments as one class
    presence: Weight = 0.3  # these four count only where the model has such outputs
    kinds: Weight = 0.3
    heads: Weight = 0.5
    offsets: Weight = 0.2
    distillation: Weight = 1  # of the teacher's soft scores
    features: Weight = 0  # of its backbone's features, if that is frozen
    retention: Weight = 1  # with keep_classes: of what the start knew and the labels do not say
    whitening: Weight = 0.2
    causality: Weight = 0.01
    causality_halves: tuple[Literal["kept", "discarded"], ...] = ("kept", "discarded")
    causality_stride: PositiveInt = 1  # above 1, it reads only a grid of pixels, which is quicker
    whitening_warmup_epochs: NonNegativeInt = 5
    whitening_clusters: int = Field(default=2, ge=2)
    whitening_frames: PositiveInt = 500
    standardise_covariance: bool = True


class BaseRecipe(Strict):
    name: str
    licence: str = NOT_STATED  # then that of `start_from`, if there is one
    seed: NonNegativeInt = 0
    weights: str | None = "default"  # the backbone's: a name, a file, or null for random
    schedule: Schedule = Schedule()
    half_checkpoint: bool = False
    cpu_bfloat16: bool = False  # mixed precision on a CPU that has the instructions for it


class SegmentationRecipe(BaseRecipe):
    task: Literal["segmentation"] = "segmentation"
    model: SegmentationArchitecture = SegmentationArchitecture()
    input_size: tuple[Side, Side] = (480, 860)
    framing: bool = True
    start_from: str | None = None  # a checkpoint to fine-tune
    keep_architecture: bool = True  # False builds `model`, and takes the weights that fit it
    keep_classes: bool = False  # keep the start's classes and outputs, and add the data's new ones
    teacher: str | None = None  # a checkpoint to distil from
    compile: bool = False  # torch.compile: a slow start, then quicker steps; needs a C++ compiler
    fit_familiarity: bool = True  # without it the model cannot tell unfamiliar footage
    validated: tuple[str, ...] = ()  # classes that scored well on other data than the held-out
    data: Data = Data()
    augmentation: Augmentation = Augmentation()
    feature_cache: FeatureCacheSettings = FeatureCacheSettings()
    loss: Loss = Loss()

    @model_validator(mode="after")
    def _cached_views_have_one_size(self) -> Self:
        if self.model.is_frozen and self.augmentation.small_steps:
            raise ValueError("augmentation.small_steps does not apply to a frozen backbone")
        return self

    @model_validator(mode="after")
    def _has_classes_to_keep(self) -> Self:
        if self.keep_classes and not (self.start_from and self.keep_architecture):
            raise ValueError("keep_classes needs start_from and keep_architecture")
        return self


class ClassificationLoss(Strict):
    structure: Weight = 1
    style: Weight = 1
    reconstruction: Weight = 1


class ClassificationRecipe(BaseRecipe):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    task: Literal["classification"] = "classification"
    model: ClassificationArchitecture = ClassificationArchitecture()
    input_size: tuple[Side, Side] = (96, 96)
    three_views: bool = True
    centre: str | None = None  # the source; needed if the data has several
    validation_share: float = Field(default=0.15, gt=0, lt=1)  # if it has no validation split
    loss: ClassificationLoss = ClassificationLoss()

    @model_validator(mode="after")
    def _has_views_to_compare(self) -> Self:
        if self.model.disentangle and not self.three_views:
            raise ValueError("model.disentangle needs three_views")
        return self


Recipe = SegmentationRecipe | ClassificationRecipe


def load_recipe(path: Path, overrides: Sequence[str] = (), **defaults: Any) -> Recipe:
    """Read a recipe and those it `extends`, then apply overrides like "schedule.epochs=3"."""
    settings = defaults | _read_with_bases(path, ())
    for override in overrides:
        settings = _merged(settings, _parse_override(override))
    return _validated({"name": path.stem} | settings, f"{path} with --set" if overrides else path)


def _validated(settings: dict[str, Any], source: object) -> Recipe:
    kind = ClassificationRecipe if settings.get("task") == "classification" else SegmentationRecipe
    try:
        return kind.model_validate(settings)
    except ValidationError as error:
        raise explain_invalid(error, source) from None


def _read_with_bases(path: Path, extended_by: tuple[Path, ...]) -> dict[str, Any]:
    if path.resolve() in extended_by:
        raise InputError(f"{path}: extends itself")
    if len(extended_by) > MAX_YAML_DEPTH:
        raise InputError(f"{extended_by[0]}: extends past the limit of {MAX_YAML_DEPTH} recipes")
    settings = read_yaml(path)
    if base := settings.pop("extends", None):
        inherited = _read_with_bases(path.parent / str(base), (*extended_by, path.resolve()))
        inherited.pop("name", None)
        settings = _merged(inherited, settings)
    _validated({"name": path.stem} | settings, path)  # so that a fault names its own file
    return settings


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both_nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if both_nested else value
    return merged


def _parse_override(override: str) -> dict[str, Any]:
    keys, equals, text = override.partition("=")
    if not equals:
        raise InputError(f"--set {override}: expected key=value, such as schedule.epochs=3")
    value = parse_yaml(text, f"--set {keys}")
    for key in reversed(keys.strip().split(".")):
        value = {key: value}
    return dict(value)
