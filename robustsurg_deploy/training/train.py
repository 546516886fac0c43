"""Run a recipe."""

import logging
from collections import Counter
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator

from robustsurg_deploy.description.architecture import SegmentationArchitecture
from robustsurg_deploy.support.console import print_status, print_table
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.pictures import read_image
from robustsurg_deploy.training.classification.patches import split_source
from robustsurg_deploy.training.classification.task import ClassificationTask
from robustsurg_deploy.training.loop import Trainer
from robustsurg_deploy.training.precision import precision_of
from robustsurg_deploy.training.recipe import Recipe, SegmentationRecipe
from robustsurg_deploy.training.run_folder import RunFolder
from robustsurg_deploy.training.segmentation.start import StoredRun, start_check
from robustsurg_deploy.training.segmentation.task import SegmentationTask
from robustsurg_deploy.training.task import Task

log = logging.getLogger(__name__)

EARLIER_LITE_CLASSES = 13  # it had no trocar


def check_data(recipe: Recipe, data: Path) -> None:
    if isinstance(recipe, SegmentationRecipe):
        start_check(recipe, data).finish(allow_shared=recipe.data.split == "frame")
        return
    for split, patches in zip(("train", "val"), split_source(recipe, data), strict=True):
        for patch in patches:
            read_image(patch.image)
        print_table(split, ["class", "patches"], Counter(patch.label for patch in patches).items())


def _stored_run(state: dict[str, Any], recipe: SegmentationRecipe) -> StoredRun:
    """Runs from before release 0.3.0 have no fingerprint, and their `lite` was another one."""
    had_earlier_lite = recipe.start_from == "lite" and "fingerprint" not in state
    architecture = None
    if "architecture" in state:
        architecture = SegmentationArchitecture.model_validate(state["architecture"])
    elif had_earlier_lite:  # release 0.1.0 did not record it
        architecture = SegmentationArchitecture(backbone="lite")
    start_classes = EARLIER_LITE_CLASSES if had_earlier_lite else None
    return StoredRun(architecture, state["split"], start_classes)


def _refuse_other_data(state: dict[str, Any], task: Task, out: Path) -> None:
    fingerprint = state.get("fingerprint", task.fingerprint)
    if state["split"] != task.split or fingerprint != task.fingerprint:
        raise InputError(
            f"{out}: holds a run on other data, or on other labels; choose another --out"
        )
    if "fingerprint" not in state:
        log.warning(
            "%s: this run of an earlier release does not record its labels; "
            "if you have changed them, choose another --out",
            out,
        )


def train(recipe: Recipe, data: Path, out: Path) -> Path:
    """Train, or resume the run in `out`. Returns the best checkpoint's path."""
    folder = RunFolder(out, recipe)
    state = folder.load_state()
    has_gpu = torch.cuda.is_available()
    precision = precision_of(recipe)
    torch.backends.cudnn.benchmark = has_gpu
    # Under torchrun, `cpu` is what makes Accelerate join CPU processes into one group.
    accelerator = Accelerator(mixed_precision=precision if has_gpu else "no", cpu=not has_gpu)
    torch.manual_seed(recipe.seed)
    task: Task
    if isinstance(recipe, SegmentationRecipe):
        stored = _stored_run(state, recipe) if state else None
        task = SegmentationTask(recipe, data, out, accelerator, stored)
    else:
        task = ClassificationTask(recipe, data, accelerator, state["split"] if state else None)
    if state:
        _refuse_other_data(state, task, out)
    if accelerator.is_main_process:
        print_status(
            f"Training on {len(task.frames)} images; {accelerator.num_processes} x "
            f"{accelerator.device.type}, {precision}"
        )
    trainer = Trainer(task, recipe, folder, accelerator)
    if state:
        trainer.resume(state)
    trainer.run()
    return folder.best
