"""One model's fine-tuning: a trial that is judged on held-out recordings, then a run on all."""

import json
import logging
import math
import shutil
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from robustsurg_deploy.backends.model_file import read_description
from robustsurg_deploy.data.check import DataCheck
from robustsurg_deploy.data.split_files import with_stored_split
from robustsurg_deploy.evaluation.selection import training_videos
from robustsurg_deploy.support.arrays import evenly_chosen
from robustsurg_deploy.support.console import print_result, print_status, print_table
from robustsurg_deploy.support.files import replacing, write_json
from robustsurg_deploy.training.features.segmenter import open_segmenter
from robustsurg_deploy.training.finetuning import delivery
from robustsurg_deploy.training.finetuning.comparison import TIPS, Circumstances, compare
from robustsurg_deploy.training.finetuning.delivery import CHECKPOINT, model_file_in
from robustsurg_deploy.training.finetuning.measuring import measure
from robustsurg_deploy.training.finetuning.page import comparison_page
from robustsurg_deploy.training.finetuning.recipes import changed, start_of
from robustsurg_deploy.training.recipe import ExtraData, SegmentationRecipe
from robustsurg_deploy.training.segmentation.start import scored_samples, start_check
from robustsurg_deploy.training.train import train

RESULTS_VERSION = 1
RESULTS, PAGE, FEATURES_FOLDER = "comparison.json", "report.html", "features"
MAX_COPIES = 200  # changed views of a stage, each of which goes through a frozen backbone
CHECKED_FRAMES, SAME_AS_DRAFT = 16, 0.93

log = logging.getLogger(__name__)


def features_folder(recipe: SegmentationRecipe, out: Path) -> Path:
    """One that the recipe names outlasts the run."""
    return recipe.feature_cache.folder or (out / FEATURES_FOLDER).resolve()


class Tuning:
    """Each step is skipped where its result is there, so that a stopped run goes on."""

    def __init__(
        self, recipe: SegmentationRecipe, data: Path, out: Path, is_model_labelled: bool = False
    ) -> None:
        self.recipe = recipe
        self.out = out
        self._data = data
        self._is_model_labelled = is_model_labelled
        self._start = start_of(recipe)
        self._start_description = read_description(self._start)
        self._recipe_for_all = changed(recipe, data={"split": "none"})
        self.all_frames = start_check(self._recipe_for_all, data)
        recordings = self.all_frames.dataset.subset("train").recordings
        self.has_trial = recipe.data.split == "frame" or (
            recipe.data.split == "video" and len(recordings) > 1
        )
        self.judged_recipe = recipe if self.has_trial else self._recipe_for_all
        self._trial = out / "trial"
        self.trial_checkpoint = self._trial / CHECKPOINT
        self.features = features_folder(recipe, out)

    @cached_property
    def trial_frames(self) -> DataCheck:
        return start_check(self.recipe, self._data, self._start_description)

    @property
    def needs_trial(self) -> bool:
        return self.has_trial and not (self.out / RESULTS).exists()

    @property
    def needs_run_on_all(self) -> bool:
        return not (self.out / CHECKPOINT).exists()

    def run_trial(self, footage: ExtraData | None = None) -> None:
        if not self.needs_trial:
            return
        circumstances = self._circumstances
        print_status(f"{self.out}: training without the held-out recordings, to judge the result")
        self._train(changed(self.recipe, fit_familiarity=False), self._trial, footage)
        self._write_results(self._trial, circumstances)

    def run_on_all(self, footage: ExtraData | None = None) -> None:
        """It goes on from the trial, for half as long."""
        if not self.needs_run_on_all:
            return
        recipe, judged = self._recipe_for_all, []
        if self.has_trial:
            epochs = math.ceil(recipe.schedule.epochs / 2)
            trial = str(self.trial_checkpoint.resolve())
            recipe = changed(recipe, start_from=trial, schedule={"epochs": epochs})
            judged = list(json.loads((self.out / RESULTS).read_bytes())["iou"])
        print_status(f"{self.out}: training on all recordings")
        folder = self.out / "all"
        self._train(recipe, folder, footage)
        if not self.has_trial:
            self._write_results(folder, self._circumstances)
        earlier = read_description(start_of(recipe))
        delivery.write_checkpoint(
            folder / CHECKPOINT,
            self._start,
            earlier,
            judged,
            [sample.image for sample in self.all_frames.dataset.subset("train").samples],
            self.out / CHECKPOINT,
            recipe.half_checkpoint,
        )
        shutil.rmtree(self.out / FEATURES_FOLDER, ignore_errors=True)

    def finish_earlier_run(self) -> Path:
        """Release 0.2.0's run lies in `out` itself, and has no stage on all recordings."""
        train(self.recipe, self._data, self.out)
        self._write_results(self.out, self._circumstances)
        return delivery.export(self.out, self._data, self.recipe.data.classes)

    def model_file(self) -> Path:
        classes = self.recipe.data.classes
        return model_file_in(self.out) or delivery.export(self.out, self._data, classes)

    def _train(self, recipe: SegmentationRecipe, folder: Path, footage: ExtraData | None) -> None:
        if footage:
            recipe = changed(recipe, data={"extra": (*recipe.data.extra, footage)})
        if self._start_description.has_frozen_backbone:
            cache = recipe.feature_cache
            copies = min(cache.copies, MAX_COPIES / len(self.all_frames.dataset.samples))
            recipe = changed(recipe, feature_cache={"copies": copies, "folder": self.features})
        train(recipe, self._data, folder)

    @cached_property
    def _circumstances(self) -> Circumstances:
        return Circumstances(
            are_held_out=self.has_trial,
            are_model_labelled=self._is_model_labelled,
            look_uncorrected=not self._is_model_labelled and self._look_uncorrected(),
        )

    def _look_uncorrected(self) -> bool:
        """Whether most labels are the starting model's own outlines. If so, it warns."""
        unused = self.all_frames.unused_classes()
        dataset = self.all_frames.dataset
        some = replace(dataset, samples=evenly_chosen(dataset.samples, CHECKED_FRAMES))
        assert self.recipe.start_from is not None
        start = open_segmenter(self.recipe.start_from, self.features)
        alike, outlined = measure(start, some, unused).likeness.T
        count = int((alike > SAME_AS_DRAFT * outlined).sum())
        if look_so := 2 * count > len(some.samples):
            log.warning(
                "%d of %d frames that were checked have nearly the starting model's own outlines; "
                "labels that nobody corrected teach it nothing",
                *(count, len(some.samples)),
            )
        return look_so

    def _write_results(self, run: Path, circumstances: Circumstances) -> None:
        """Both sides are checkpoints, so that neither pays for rounding."""
        check = self.trial_frames if self.has_trial else self.all_frames
        dataset = with_stored_split(check.dataset, run) or check.dataset
        settings = self.judged_recipe.data
        frames = replace(dataset, samples=scored_samples(dataset, settings))
        before = open_segmenter(self._start, self.features)
        after = open_segmenter(run / CHECKPOINT, self.features)
        was_seen = bool(training_videos(str(self.recipe.start_from), before, frames))
        unused = self.all_frames.unused_classes()
        comparison = compare(
            before,
            after,
            frames,
            unused if settings.unused_classes == "kept" else (),
            replace(circumstances, start_has_seen_them=was_seen),
        )
        with replacing(self.out / PAGE) as scratch:
            scratch.write_text(comparison_page(comparison, before, after, frames), "utf-8")
        write_json(self.out / RESULTS, {"format_version": RESULTS_VERSION} | comparison.summary())


def show_results(out: Path, start: Path) -> None:
    """Of a finished run."""
    results = json.loads((out / RESULTS).read_bytes())
    scores = results["iou"] | ({TIPS: results["tips"]} if results["tips"] else {})
    rows = [(name, each["before"], each["after"]) for name, each in scores.items()]
    frames = "the held-out videos" if results["held_out"] else "training frames"
    print_table(f"{out}: IoU on {frames}, %", ["class", "before", "after"], rows)
    model = read_description(out / CHECKPOINT)
    limits = delivery.limits_of(model, read_description(start), results["iou"])
    print_result("\n".join([results["verdict"], *limits, f"Pictures: {out / PAGE}"]))
