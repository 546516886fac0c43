"""Which models a `finetune` command makes, and which of them teaches the other."""

import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from robustsurg_deploy.backends.model_file import read_description
from robustsurg_deploy.data.check import DataCheck
from robustsurg_deploy.data.split_files import marks_of_videos
from robustsurg_deploy.description.vocabulary import Role
from robustsurg_deploy.support.console import print_result, print_status
from robustsurg_deploy.support.errors import InputError, reading
from robustsurg_deploy.support.files import write_json
from robustsurg_deploy.support.scratch import scratch_folder
from robustsurg_deploy.training.features.segmenter import open_segmenter
from robustsurg_deploy.training.finetuning import footage
from robustsurg_deploy.training.finetuning.delivery import CHECKPOINT, model_file_in
from robustsurg_deploy.training.finetuning.footage import FootageFrame
from robustsurg_deploy.training.finetuning.recipes import (
    changed,
    finetuning_recipe,
    roles_of_new_classes,
    start_of,
)
from robustsurg_deploy.training.finetuning.tuning import (
    FEATURES_FOLDER,
    Tuning,
    features_folder,
    show_results,
)
from robustsurg_deploy.training.fingerprint import fingerprint_of, fingerprint_of_frames
from robustsurg_deploy.training.recipe import ExtraData, SegmentationRecipe
from robustsurg_deploy.training.segmentation.start import start_check
from robustsurg_deploy.training.train import check_data
from robustsurg_deploy.weights import DEFAULT_MODEL, resolve_model
from robustsurg_deploy.weights.backbones import is_at_hand

DEFAULT_TEACHER = "large"
TEACHER_FOLDER, FOOTAGE_FOLDER, INPUTS = "large", "footage", "inputs.json"
WORKING_FOLDERS = FOOTAGE_FOLDER, FEATURES_FOLDER  # deleted once the run is finished
FOOTAGE_SHARE = 0.7  # of each batch, beside corrections


@dataclass(frozen=True, kw_only=True)
class Request:
    out: Path
    data: Path | None = None  # the corrections
    footage: Path | None = None
    footage_frames: int = 500
    model: str | None = None
    teacher: str | None = None
    roles: Mapping[str, Role] = field(default_factory=dict)
    overrides: Sequence[str] = ()

    def recipe(self) -> SegmentationRecipe:
        start = [_starting_from(self.model)] if self.model else []
        recipe = finetuning_recipe([*start, *self.overrides], self.footage is not None)
        return changed(recipe, data={"roles": recipe.data.roles | dict(self.roles)})

    def teacher_to_tune(self) -> str | None:
        """Without footage. By default `large`, unless a model is named or it takes a download."""
        if self.teacher or self.model or self.recipe().start_from != DEFAULT_MODEL:
            return self.teacher
        description = read_description(resolve_model(DEFAULT_TEACHER, checkpoint=True))
        if is_at_hand(description.architecture.backbone):
            return DEFAULT_TEACHER
        print_status(
            f"Only {DEFAULT_MODEL} is tuned. To tune {DEFAULT_TEACHER} too, which downloads its "
            f"backbone once, pass --teacher {DEFAULT_TEACHER}."
        )
        return None


def _starting_from(model: str) -> str:
    return f"start_from={json.dumps(model)}"


def check_corrections(request: Request) -> None:
    """Read them as `finetune` would, and train nothing."""
    assert request.data is not None
    tuning = _open_tuning(request.recipe(), request.data, request.out)
    check_data(tuning.judged_recipe, request.data)


def finetune(request: Request) -> Path:
    """Returns the model file. It has the last weights, so that held-out videos choose nothing."""
    recipe, out = request.recipe(), request.out
    if request.footage:
        if read_description(start_of(recipe)).has_frozen_backbone:
            raise InputError("--footage teaches a small model; name the large one with --teacher")
        with scratch_folder() as scratch:
            frames = footage.gather_frames(request.footage, request.footage_frames, out, scratch)
            learn = _learn_from_both if request.data else _learn_from_footage
            learn(request, recipe, frames)
        for name in WORKING_FOLDERS:
            shutil.rmtree(out / name, ignore_errors=True)
    else:
        _learn_from_corrections(request, recipe)
    show_results(out, start_of(recipe))
    model_file = model_file_in(out)
    assert model_file is not None
    return model_file


def _learn_from_corrections(request: Request, recipe: SegmentationRecipe) -> None:
    assert request.data is not None
    if (request.out / "state.pt").exists():
        Tuning(recipe, request.data, request.out).finish_earlier_run()
        return
    small = _open_tuning(recipe, request.data, request.out)
    _claim(small.out, _fingerprint(small))
    name = request.teacher_to_tune()
    large = _open_teacher(request, name, small) if name else None
    _run_alone(small)
    if large:
        _run_teacher(large)


def _learn_from_both(
    request: Request, recipe: SegmentationRecipe, frames: Sequence[FootageFrame]
) -> None:
    """For the trial, neither the teacher nor the footage has met the held-out recordings."""
    assert request.data is not None
    small = _open_tuning(recipe, request.data, request.out)
    name = request.teacher or DEFAULT_TEACHER
    files = [resolve_model(name, checkpoint=True), *(frame.file for frame in frames)]
    _claim(small.out, fingerprint_of(files, _fingerprint(small)))
    large = _open_teacher(request, name, small)
    _run_teacher(large)
    folder = request.out / FOOTAGE_FOLDER
    if small.needs_trial:
        check = small.trial_frames
        others = _without_videos(frames, check, "val", "test")
        small.run_trial(_labelled(others, large.trial_checkpoint, small, check, folder / "trial"))
    if small.needs_run_on_all:
        check = small.all_frames
        others = _without_videos(frames, check, "test")
        small.run_on_all(_labelled(others, large.out / CHECKPOINT, small, check, folder / "all"))
    small.model_file()


def _learn_from_footage(
    request: Request, recipe: SegmentationRecipe, frames: Sequence[FootageFrame]
) -> None:
    name, out = request.teacher or DEFAULT_TEACHER, request.out
    recipe = changed(recipe, data={"unused_classes": "absent"})
    files = [
        resolve_model(name, checkpoint=True),
        start_of(recipe),
        *(frame.file for frame in frames),
    ]
    _claim(out, fingerprint_of(files, _settings(recipe)))
    if model_file_in(out):
        return
    teacher = open_segmenter(name, features_folder(recipe, out))
    labels = footage.vocabulary_of(teacher.description)
    if not footage.label_frames(frames, teacher, labels, (), out / FOOTAGE_FOLDER):
        raise InputError(f"{request.footage}: every frame is blank, or not from inside the body")
    _run_alone(Tuning(recipe, out / FOOTAGE_FOLDER, out, is_model_labelled=True))


def _open_tuning(recipe: SegmentationRecipe, data: Path, out: Path) -> Tuning:
    labels = start_check(changed(recipe, data={"split": "none"}), data).dataset.labels
    guessed = roles_of_new_classes(labels, read_description(start_of(recipe)))
    return Tuning(changed(recipe, data={"roles": recipe.data.roles | guessed}), data, out)


def _open_teacher(request: Request, name: str, pupil: Tuning) -> Tuning:
    """With the pupil's roles, and its held-out recordings."""
    assert request.data is not None
    recipe = finetuning_recipe([*request.overrides, _starting_from(name)])
    recipe = changed(recipe, data={"roles": pupil.recipe.data.roles})
    if pupil.has_trial:
        held_out = marks_of_videos(pupil.trial_frames.dataset.subset("val"))
        recipe = changed(recipe, data={"validation_videos": held_out})
    tuning = Tuning(recipe, request.data, request.out / TEACHER_FOLDER)
    _claim(tuning.out, _fingerprint(tuning))
    return tuning


def _run_alone(tuning: Tuning) -> Path:
    tuning.run_trial()
    tuning.run_on_all()
    return tuning.model_file()


def _run_teacher(tuning: Tuning) -> None:
    model_file = _run_alone(tuning)
    show_results(tuning.out, start_of(tuning.recipe))
    print_result(f"The large model: {model_file}\n")


def _without_videos(
    frames: Sequence[FootageFrame], check: DataCheck, *splits: str
) -> list[FootageFrame]:
    videos = {sample.video for sample in check.dataset.samples if sample.split in splits}
    return [frame for frame in frames if not frame.is_of(videos)]


def _labelled(
    frames: Sequence[FootageFrame], teacher: Path, pupil: Tuning, check: DataCheck, folder: Path
) -> ExtraData | None:
    """In the corrections' own classes, so that the pupil keeps what those do not cover."""
    unused = check.unused_classes() if pupil.recipe.data.unused_classes == "kept" else []
    segmenter = open_segmenter(teacher, pupil.features)
    count = footage.label_frames(frames, segmenter, check.dataset.labels, unused, folder)
    print_status(f"{count} frames of footage are model-labelled for this stage")
    if not count:
        return None
    share = FOOTAGE_SHARE * pupil.recipe.data.own_share
    return ExtraData(path=folder.resolve(), merge_into_rest=tuple(unused), share=share)


def _settings(recipe: SegmentationRecipe) -> object:
    """Without defaults, so that a later release's new settings change nothing."""
    return recipe.model_dump(mode="json", exclude_defaults=True, exclude={"start_from"})


def _fingerprint(tuning: Tuning) -> str:
    dataset = tuning.all_frames.dataset
    frames = fingerprint_of_frames(dataset.samples, dataset.labels)
    return fingerprint_of([start_of(tuning.recipe)], [frames, _settings(tuning.recipe)])


def _claim(out: Path, fingerprint: str) -> None:
    """Refuse a folder that holds training on other inputs."""
    record = out / INPUTS
    stored = None
    if record.exists():
        with reading(record, "a record of a run's inputs"):
            stored = json.loads(record.read_bytes())["fingerprint"]
    if stored == fingerprint:
        return
    if any(out.glob("*/state.pt")) or any(out.glob("*.safetensors")) or model_file_in(out):
        raise InputError(
            f"{out}: holds a run on other labels, footage or settings; choose another --out"
        )
    if stored:
        shutil.rmtree(out / FOOTAGE_FOLDER, ignore_errors=True)
    elif used := next(filter(Path.exists, (out / name for name in WORKING_FOLDERS)), None):
        raise InputError(f"{used}: is not from a run, and would be deleted; choose another --out")
    write_json(record, {"format_version": 1, "fingerprint": fingerprint})
