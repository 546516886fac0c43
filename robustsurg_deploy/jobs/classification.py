"""Label an image or a folder of images into a CSV table."""

import csv
from pathlib import Path
from typing import TextIO

import PIL.Image

from robustsurg_deploy.runtime.classifier import Classifier
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.files import as_cell, find_files, replacing
from robustsurg_deploy.support.pictures import IMAGE_SUFFIXES, read_image

PICTURE_SUFFIX = ".activation.png"
MAX_BATCH_BYTES = 200_000_000


def images_by_name(source: Path) -> dict[str, Path]:
    if source.is_file():
        return {source.name: source}
    paths = find_files(source, IMAGE_SUFFIXES, recursive=True)
    paths = [path for path in paths if not path.name.endswith(PICTURE_SUFFIX)]
    if not paths:
        raise InputError(f"{source}: {'has no images' if source.is_dir() else 'no such file'}")
    return {path.relative_to(source).as_posix(): path for path in paths}


def label_images(
    classifier: Classifier,
    paths: dict[str, Path],
    table: TextIO,
    batch_size: int,
    pictures: Path | None,
) -> list[str]:
    """An unreadable image gets no row and stops nothing; its error is returned."""
    writer = csv.writer(table, lineterminator="\n")
    faults = []
    batch: dict[str, Image] = {}
    writer.writerow(["file", "label", *(f"p_{name}" for name in classifier.classes)])

    def flush() -> None:
        for name, result in zip(batch, classifier.batch(list(batch.values())), strict=True):
            shares = (f"{share:.4f}" for share in result.probabilities)
            writer.writerow([as_cell(name), as_cell(result.label), *shares])
            if pictures:
                with replacing(pictures / f"{name}{PICTURE_SUFFIX}") as scratch:
                    PIL.Image.fromarray(result.picture(batch[name])).save(scratch)
        batch.clear()

    for name, path in paths.items():
        try:
            batch[name] = read_image(path)
        except InputError as error:
            faults.append(str(error))
        if len(batch) == batch_size or sum(i.nbytes for i in batch.values()) > MAX_BATCH_BYTES:
            flush()
    flush()
    return faults
