"""The sets of frames that get model labels, and what is known of each without looking at it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from robustsurg_deploy.data.datasets import training_images
from robustsurg_deploy.data.labels import load_label_set
from robustsurg_deploy.data.model_labels import LabelIndex, entry_name
from robustsurg_deploy.description.vocabulary import GRASPER, HOOK, KINDS, TROCAR

CLASSES = (*load_label_set("cholecseg8k").names, TROCAR)
UNNAMED = "background"
INSTRUMENTS = frozenset({GRASPER, HOOK})
TISSUES = frozenset(CLASSES) - INSTRUMENTS - {TROCAR}
# A uterus or an ovary looks like bowel or wall, so in the pelvis only fat gets a name.
PELVIC = frozenset({UNNAMED, "fat"})
COLORECTAL = PELVIC | {"gastrointestinal_tract", "abdominal_wall"}
LABEL_HEIGHT = 216
# Intermountain's videos 00004 and 00007 validate, and 00006 is badly oversaturated.
LEFT_OUT = ("00004_", "00006_", "00007_")
INTERMOUNTAIN = "Intermountain-Stanford Laparoscopic Surgery Dataset (2021), MIT; model-labelled"


@dataclass(frozen=True)
class FrameSet:
    name: str
    folder: str
    credit: str
    tissues: frozenset[str] = TISSUES  # that may be named in this kind of operation
    instruments: frozenset[str] = INSTRUMENTS
    has_masks: bool = False

    def frames(self, data: Path) -> Iterator[tuple[str, Path]]:
        """Each training frame's name in an archive of labels, and its file."""
        root = data / self.folder
        for path in training_images(root):
            if not (self.credit == INTERMOUNTAIN and path.name.startswith(LEFT_OUT)):
                yield entry_name(self.name, root, path), path


NO_HOOK = frozenset({GRASPER})
SETS = (
    FrameSet("endoscapes", "endoscapes/train", load_label_set("endoscapes").credit, has_masks=True),
    FrameSet(
        "robustmis",
        "robustmis/train",
        load_label_set("robustmis").credit,
        COLORECTAL,
        NO_HOOK,
        has_masks=True,
    ),
    FrameSet(
        "m2cai16",
        "m2cai16/train",
        "m2cai16-tool-locations (Jin et al. 2018) on Cholec80, CC BY-NC-SA 4.0; "
        "model-labelled from its boxes",
    ),
    FrameSet(
        "sages",
        "sages/train",
        "SAGES CVS Challenge 2024 (Alapatt et al. 2025), CC BY-NC 4.0; model-labelled",
    ),
    FrameSet(
        "glenda",
        "glenda",
        "GLENDA (Leibetseder et al. 2020), CC BY-NC 4.0; model-labelled",
        PELVIC,
        NO_HOOK,
    ),
    FrameSet(
        "enid",
        "enid",
        "ENID (Leibetseder et al. 2021), CC BY-NC 4.0; model-labelled",
        PELVIC,
        NO_HOOK,
    ),
    FrameSet(
        "desmoke",
        "desmoke",
        "DeSmoke-LAP (Pan et al. 2022), CC BY-NC-SA 4.0; model-labelled",
        PELVIC,
        NO_HOOK,
    ),
    FrameSet("appendectomy", "intermountain/appendectomy", INTERMOUNTAIN, COLORECTAL),
    FrameSet("intermountain", "intermountain/cholecystectomy", INTERMOUNTAIN),
    FrameSet("trocars", "intermountain/trocar", INTERMOUNTAIN),
)

# ROBUST-MIS outlines trocars as instruments. These frames show a trocar alone,
ONLY_TROCAR = {
    "prokto1": {"13500"},
    "prokto2": {"111883", "138844", "223264", "316762"},
    "prokto3": {"1500", "153665", "251826"},
    "rektum1": {"50102", "161892", "336406", "373982"},
}
# and in these, some of what is outlined may be one.
MAYBE_TROCAR = {
    "prokto1": {"355156", "356656", "358156", "359656", "364156", "365656", "367156"},
    "prokto2": {"148184"},
    "prokto3": {"27665", "123665"},
    "rektum1": {"339406", "352906"},
}


def robustmis_outlines(path: Path) -> frozenset[str]:
    """What the outlined pixels of that frame can be."""
    if path.stem in ONLY_TROCAR.get(path.parent.name, ()):
        return frozenset({TROCAR})
    if path.stem in MAYBE_TROCAR.get(path.parent.name, ()):
        return frozenset({GRASPER, TROCAR})
    return NO_HOOK


class LabelValues:
    """The mask value of each set of classes. Values below the class count are the classes' ids."""

    def __init__(self) -> None:
        self._sets = [frozenset({name}) for name in CLASSES]
        groups = [TISSUES, INSTRUMENTS, TISSUES | INSTRUMENTS, frozenset({GRASPER, TROCAR})]
        for tissues in PELVIC, COLORECTAL:
            groups += [tissues, tissues | NO_HOOK, tissues | INSTRUMENTS]
        groups += [COLORECTAL | {TROCAR}, COLORECTAL | {GRASPER, TROCAR}]
        self._sets += groups

    def of(self, names: Iterable[str]) -> int:
        return self._sets.index(frozenset(names))

    def index(self) -> LabelIndex:
        return LabelIndex(
            terms="Model-labelled masks, CC BY-NC-SA 4.0. They hold no picture; see `credits`.",
            sets=tuple(tuple(name for name in CLASSES if name in each) for each in self._sets),
            kinds=KINDS,
            credits={each.name: each.credit for each in SETS},
        )


VALUES = LabelValues()
