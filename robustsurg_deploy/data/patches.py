"""Classification data from several centres: Camelyon17-WILDS, or a folder a centre and class."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from robustsurg_deploy.data.origins import SPLITS
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.files import find_files
from robustsurg_deploy.support.pictures import IMAGE_SUFFIXES

CAMELYON_COLUMNS = ("patient", "node", "x_coord", "y_coord", "tumor", "center", "split")
CAMELYON_LABELS = {0: "normal", 1: "tumour"}
CAMELYON_SPLITS = {0: "train", 1: "val"}


@dataclass(frozen=True, slots=True)
class Patch:
    image: Path
    label: str
    centre: str
    patient: str
    split: str | None


def open_patches(root: Path) -> dict[str, list[Patch]]:
    """The patches of each centre."""
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    is_camelyon = (root / "metadata.csv").is_file() and (root / "patches").is_dir()
    centres: dict[str, list[Patch]] = {}
    for patch in _camelyon(root) if is_camelyon else _folders(root):
        centres.setdefault(patch.centre, []).append(patch)
    if not centres:
        raise InputError(f"{root}: no patches; expected metadata.csv, or CENTRE/CLASS/ folders")
    return dict(sorted(centres.items()))


def label_ids(patches: Sequence[Patch], names: Sequence[str]) -> list[int]:
    for patch in patches:
        if patch.label not in names:
            raise InputError(f"{patch.image}: unknown label '{patch.label}': {', '.join(names)}")
    return [names.index(patch.label) for patch in patches]


def _camelyon(root: Path) -> list[Patch]:
    table, patches = root / "metadata.csv", []
    with table.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        delimiter = max(",;\t", key=file.readline().count)
        file.seek(0)
        rows = csv.reader(file, delimiter=delimiter)
        header = [name.strip().lower() for name in next(rows, [])]
        for column in CAMELYON_COLUMNS:
            if header.count(column) != 1:
                raise InputError(f"{table}: its first line must name one column '{column}'")
        for row in rows:
            if any(cell.strip() for cell in row):
                cells = dict(zip(header, row, strict=False))
                patches.append(_camelyon_patch(root, cells, f"{table}, line {rows.line_num}"))
    return patches


def _camelyon_patch(root: Path, cells: dict[str, str], where: str) -> Patch:
    for column in CAMELYON_COLUMNS:
        if not cells.get(column, "").strip().isdecimal():
            raise InputError(f"{where}: {column} is '{cells.get(column, '')}', not a whole number")
    patient, node, x, y, tumour, centre, split = (int(cells[name]) for name in CAMELYON_COLUMNS)
    slide = f"patient_{patient:03d}_node_{node}"
    image = root / "patches" / slide / f"patch_{slide}_x_{x}_y_{y}.png"
    if tumour not in CAMELYON_LABELS:
        raise InputError(f"{where}: unknown label {tumour} for {image.name}; expected 0 or 1")
    if split not in CAMELYON_SPLITS:
        raise InputError(f"{where}: unknown split {split} for {image.name}; expected 0 or 1")
    return Patch(image, CAMELYON_LABELS[tumour], str(centre), str(patient), CAMELYON_SPLITS[split])


def _folders(root: Path) -> list[Patch]:
    """CENTRE/CLASS/ or CENTRE/SPLIT/CLASS/. A name like 17_3.png is patch 3 of patient 17."""
    patches = []
    for image in find_files(root, IMAGE_SUFFIXES, recursive=True):
        folders = list(image.relative_to(root).parent.parts)
        split = SPLITS.get(folders[1].lower()) if len(folders) > 1 else None
        if len(folders) != 2 + bool(split):
            raise InputError(f"{image}: has no label; expected CENTRE/[train|val/]CLASS/IMAGE")
        numbered = re.fullmatch(r"(.+)[_-]\d+", image.stem)
        patches.append(
            Patch(image, folders[-1], folders[0], numbered[1] if numbered else image.stem, split)
        )
    return patches
