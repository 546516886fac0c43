"""Frames of the user's unlabelled recordings, and a teacher's labels for them."""

import logging
import math
import shutil
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import PIL.Image
import yaml

from robustsurg_deploy.data.labels import Label, LabelSet
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.description.vocabulary import Role
from robustsurg_deploy.jobs.recordings import list_inputs
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.sharing.tags import picture_tags, recording_tag, video_of_picture
from robustsurg_deploy.support.arrays import IGNORE, evenly_chosen
from robustsurg_deploy.support.console import progress_bar
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.files import find_files, replacing
from robustsurg_deploy.support.pictures import IMAGE_SUFFIXES, read_image
from robustsurg_deploy.training.finetuning.translation import Translator
from robustsurg_deploy.video.reading.sampling import spread_frames
from robustsurg_deploy.video.reading.sources import open_source
from robustsurg_deploy.video.source import CutOffError

MAX_SIDE = 960  # of a stored frame; training reads them at about half of this
SURE = 0.6  # a pixel of which the teacher is less sure teaches nothing
SET_NAME = "the user's footage, model-labelled"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FootageFrame:
    file: Path
    tag: str  # of its recording
    video: str  # what a dataset of that recording's frames would call it

    def is_of(self, videos: Collection[str]) -> bool:
        return any(self.tag in each or self.video == each.split("/")[-1] for each in videos)


def gather_frames(footage: Path, count: int, out: Path, scratch: Path) -> list[FootageFrame]:
    """At most `count`, spread over the recordings and through each. They lie in `scratch`."""
    if not footage.exists():
        raise InputError(f"{footage}: no such folder")
    contents = list_inputs([str(footage)], [out], nested_frames=True)
    for path, why in contents.left_out.items():
        log.warning("%s is left out: %s", path, why)
    recordings = [path for path in contents.recordings if not path.is_relative_to(out.resolve())]
    if not recordings:
        raise InputError(f"{footage}: holds no video and no frames")
    frames: dict[Path, FootageFrame] = {}  # a recording that is there twice counts once
    with progress_bar("Reading footage", "recordings", len(recordings)) as advance:
        for path in recordings:
            found = _frames_of(path, math.ceil(count / len(recordings)), scratch)
            frames |= {frame.file: frame for frame in found}
            advance(1)
    return evenly_chosen(list(frames.values()), count)


def _frames_of(path: Path, count: int, scratch: Path) -> Iterator[FootageFrame]:
    if path.is_dir():
        videos = [video_of_picture(each) or path.name for each in find_files(path, IMAGE_SUFFIXES)]
        origins = list(zip(picture_tags(path), videos, strict=True))
    else:
        origins = [(recording_tag(path), path.stem)]
    try:
        for frame in spread_frames(open_source(path), count, least=count // 2):
            tag, video = origins[frame.index if path.is_dir() else 0]
            picture = PIL.Image.fromarray(frame.pixels)
            picture.thumbnail((MAX_SIDE, MAX_SIDE))
            picture.save(file := scratch / f"{tag}_{frame.index}.jpg", quality=95)
            yield FootageFrame(file, tag, video)
    except CutOffError as error:
        log.warning("%s; its frames up to there are used", error)


def vocabulary_of(teacher: ModelDescription) -> LabelSet:
    """Labels for all that a teacher draws: its validated classes, and each kind of instrument."""
    roles: dict[str, Role] = {"background": "background"}
    for info in teacher.classes:
        if info.validated and info.role in ("anatomy", "equipment"):
            roles[info.name] = info.role
    if teacher.kinds:
        roles |= dict.fromkeys([*teacher.kinds, "instrument"], "instrument")
    classes = {
        name: Label(values=(index,), role=role) for index, (name, role) in enumerate(roles.items())
    }
    return LabelSet(classes=classes)


def label_frames(
    frames: Sequence[FootageFrame],
    teacher: Segmenter,
    labels: LabelSet,
    unused: Collection[str],
    folder: Path,
) -> int:
    """Write a dataset in the classes of `labels`, or go on with one. Returns its frames' number."""
    translator = Translator(teacher.description, labels, unused)
    _write_class_file(labels, folder / "classes.yaml")
    count = 0
    with progress_bar("Labelling footage", "frames", len(frames)) as advance:
        for frame in frames:
            advance(1)
            image_file = folder / "images" / frame.tag / frame.file.name
            if not image_file.exists():
                result = teacher(read_image(frame.file))
                if result.view in ("outside", "blank"):
                    continue
                mask = translator.outlines(result)
                mask[translator.sureness(result) < SURE] = IGNORE
                with replacing(folder / "masks" / frame.tag / f"{frame.file.stem}.png") as scratch:
                    PIL.Image.fromarray(mask).save(scratch, "PNG")
                with replacing(image_file) as scratch:
                    shutil.copyfile(frame.file, scratch)
            count += 1
    return count


def _write_class_file(labels: LabelSet, path: Path) -> None:
    classes = {
        name: label.model_dump(mode="json") | {"values": index}
        for index, (name, label) in enumerate(labels.classes.items())
    }
    content = {"name": SET_NAME, "credit": SET_NAME, "classes": classes, "ignore": IGNORE}
    with replacing(path) as scratch:
        scratch.write_text(yaml.safe_dump(content, sort_keys=False), "utf-8")
