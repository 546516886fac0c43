"""What do 40 corrected frames, and unlabelled footage, teach models of colorectal instruments?

    python -m benchmarks.finetuning DATA START runs/finetuning

START is release 0.1.0's checkpoint, which never saw such surgery; training/lite/README.md says
how to get it. The published masks stand in for a person's corrections. Each stage saves its
figures as it ends, and a second run goes on where the first stopped. docs/finetuning.md describes
the stages.
"""

import argparse
import csv
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import torch

from benchmarks.common import Figures
from robustsurg_deploy import Segmenter
from robustsurg_deploy.backends.hardware import cpu_name
from robustsurg_deploy.data.datasets import Sample, open_dataset
from robustsurg_deploy.data.split_files import marks_of_videos
from robustsurg_deploy.data.splits import assign_splits
from robustsurg_deploy.evaluation.scoring import score, summarise
from robustsurg_deploy.export.model_file import export_model
from robustsurg_deploy.labelling.run import prepare_for_labelling
from robustsurg_deploy.support.arrays import evenly_chosen
from robustsurg_deploy.support.files import find_files, replacing, write_json
from robustsurg_deploy.support.pictures import IMAGE_SUFFIXES
from robustsurg_deploy.training.features.segmenter import open_segmenter
from robustsurg_deploy.training.finetuning.delivery import CHECKPOINT
from robustsurg_deploy.training.finetuning.run import TEACHER_FOLDER, Request, finetune
from robustsurg_deploy.training.finetuning.tuning import RESULTS as COMPARISON
from robustsurg_deploy.training.recipe import load_recipe
from robustsurg_deploy.training.train import train

RESULTS = Path(__file__).parent / "results/finetuning.json"
HEAD_RECIPE = Path(__file__).parents[1] / "training/large/cholecystectomy.yaml"
STAGES = (  # a kind and a seed, with the most telling first
    *("head", "before", "large-0", "lite-0", "picked-0", "footage-0"),
    *("large-1", "large-2", "picked-1", "picked-2", "lite-1", "lite-2"),
    *("alone-0", "alone-1", "alone-2", "footage-1", "footage-2"),
)


@dataclass(frozen=True)
class Study:
    data: Path
    start: Path
    runs: Path
    features: Path  # of the head's training frames, and of those that are scored
    frames: int
    footage_frames: int
    overrides: Sequence[str]

    def run(self, stage: str) -> Figures:
        if stage == "head":
            return self._scores(self._head)
        if stage == "before":
            return self._scores(self._start_file)
        kind, seed = stage.split("-")
        request = self._request(kind, int(seed))
        if kind == "lite":  # so that its teacher is not counted twice
            finetune(self._request("large", int(seed)))
        was_begun = (request.out / "inputs.json").exists()
        model, cost = self._costed(lambda: finetune(request))
        verdict = json.loads((request.out / COMPARISON).read_bytes())["verdict"]
        scored = request.out / CHECKPOINT if kind in ("large", "picked") else model
        run = {"resumed": was_begun, "file": model.name, "verdict": verdict}
        return self._scores(scored) | cost | run

    def _request(self, kind: str, seed: int) -> Request:
        """`large` runs in the folder where `lite` of that seed looks for its teacher."""
        shared = f"feature_cache.folder={json.dumps(str(self._tuning_features))}"
        overrides = [f"seed={seed}", shared, *self.overrides]
        out = self.runs / f"{kind}-{seed}"
        lite = Request(
            out=out, model=str(self.start), footage_frames=self.footage_frames, overrides=overrides
        )
        if kind == "footage":
            return replace(lite, footage=self._footage, teacher=str(self._head))
        data = self._corrections("picked" if kind == "picked" else "even")
        held_out = marks_of_videos(assign_splits(open_dataset(data, "robustmis")).subset("val"))
        split = f"data={{classes: robustmis, validation_videos: {json.dumps(list(held_out))}}}"
        lite = replace(lite, data=data, overrides=[*overrides, split])
        teacher_out = self.runs / f"lite-{seed}" / TEACHER_FOLDER
        if kind == "lite":
            return replace(lite, footage=self._footage, teacher=str(self._head))
        if kind == "alone":
            return lite
        return replace(lite, model=str(self._head), out=teacher_out if kind == "large" else out)

    @property
    def _tuning_features(self) -> Path:
        """Apart from the others, so that the first stage of a kind pays what a user would."""
        return self.runs / "tuning-features"

    def _costed(self, work: Callable[[], Path]) -> tuple[Path, Figures]:
        def spent() -> tuple[float, float, int]:
            times = os.times()
            return sum(times[:4]), times.elapsed, len(list(self._tuning_features.glob("*/*")))

        before = spent()
        model = work()
        cpu, wall, pictures = (now - then for now, then in zip(spent(), before, strict=True))
        return model, {
            "core_minutes": round(cpu / 60, 1),
            "wall_minutes": round(wall / 60, 1),
            "backbone_pictures": pictures,
            "threads": torch.get_num_threads(),
            "cpu": cpu_name(),
        }

    def _scores(self, model: Path) -> Figures:
        segmenter = open_segmenter(model, self.features)
        colorectal, original = (
            summarise(score(segmenter, open_dataset(self.data / name).subset("val")))
            for name in ("robustmis", "cholecseg8k")
        )
        return {
            "robustmis instrument": round(colorectal["classes"]["instrument"]["iou"], 1),
            "videos 17 and 52": round(original["merged"]["miou"], 1),
        }

    @cached_property
    def _head(self) -> Path:
        head = self.runs / "head.safetensors"
        if not head.exists():
            shared = f"feature_cache.folder={json.dumps(str(self.features))}"
            recipe = load_recipe(HEAD_RECIPE, [shared, *self.overrides])
            train(recipe, self.data / "cholecseg8k", self.runs / "head")
            with replacing(head) as scratch:
                shutil.copyfile(self.runs / "head" / CHECKPOINT, scratch)
        return head

    @cached_property
    def _start_file(self) -> Path:
        if not (path := self.runs / "start.onnx").exists():
            export_model(self.start, path, "int8", calibrate=self.data / "cholecseg8k")
        return path

    @cached_property
    def _pool(self) -> list[Sample]:
        return open_dataset(self.data / "robustmis/train").samples

    def _corrections(self, choice: str) -> Path:
        choose = self._picked if choice == "picked" else self._even
        return _copied(choose, self.runs / choice, with_masks=True)

    @property
    def _footage(self) -> Path:
        def others() -> list[Sample]:
            corrected = set(self._even())
            return [sample for sample in self._pool if sample not in corrected]

        return _copied(others, self.runs / "unlabelled", with_masks=False) / "images"

    def _even(self) -> list[Sample]:
        """As many of each operation, evenly through it."""
        videos = sorted({sample.video for sample in self._pool})
        chosen = []
        for video in videos:
            samples = [sample for sample in self._pool if sample.video == video]
            samples.sort(key=lambda sample: int(sample.image.stem))
            chosen += evenly_chosen(samples, self.frames // len(videos))
        return chosen

    def _picked(self) -> list[Sample]:
        """Those that robustsurg-label gives."""
        images, picker = str(self.data / "robustmis/train/images"), Segmenter(self._start_file)
        by_path = {sample.image.resolve(): sample for sample in self._pool}
        with tempfile.TemporaryDirectory() as out:
            recordings = prepare_for_labelling([images], self.frames, "coco", Path(out), picker)
            paths = {tag: find_files(folder, IMAGE_SUFFIXES) for folder, tag, _ in recordings}
            with Path(out, "frames.csv").open() as file:
                rows = list(csv.DictReader(file))
        return [by_path[paths[row["recording"]][int(row["index"])].resolve()] for row in rows]


def _copied(choose: Callable[[], list[Sample]], folder: Path, with_masks: bool) -> Path:
    """The folder appears whole, and only once."""
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        for sample in choose():
            files = {"images": sample.image} | ({"masks": sample.mask} if with_masks else {})
            for name, file in files.items():
                video = partial / name / sample.image.parent.name
                video.mkdir(parents=True, exist_ok=True)
                shutil.copy(str(file), video)
        partial.rename(folder)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "data", "start", "runs":
        parser.add_argument(name, type=Path)
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=STAGES)
    parser.add_argument("--features", type=Path, help="a cache of features to use and add to")
    parser.add_argument("--results", type=Path, default=RESULTS)
    parser.add_argument("--frames", type=int, default=40)
    parser.add_argument("--footage-frames", type=int, default=Request.footage_frames)
    parser.add_argument("--set", action="append", default=[], help="a setting of every recipe")
    given = parser.parse_args()
    runs = given.runs.resolve()
    study = Study(
        data=given.data,
        start=given.start.resolve(),
        runs=runs,
        features=given.features or runs / "features",
        frames=given.frames,
        footage_frames=given.footage_frames,
        overrides=given.set,
    )
    settings = {"frames": given.frames, "footage": given.footage_frames, "set": given.set}
    for stage in given.stages:
        if not (kept := runs / "scores" / f"{stage}.json").exists():
            write_json(kept, study.run(stage))
        done = {path.stem: json.loads(path.read_bytes()) for path in kept.parent.glob("*.json")}
        write_json(given.results, {"settings": settings} | dict(sorted(done.items())))


if __name__ == "__main__":
    main()
