"""Which of the public frames fit the bundled models' probes, and which are kept to check on."""

from pathlib import Path

from robustsurg_deploy.support.files import find_files
from robustsurg_deploy.support.pictures import IMAGE_SUFFIXES
from robustsurg_deploy.training.scope_views.examples import Material

INSIDE_SETS = (
    "cholecseg8k",
    "endoscapes/train",
    "robustmis/train",
    "m2cai16/train",
    "sages/train",
    "glenda",
    "enid",
    "desmoke",
    "intermountain/appendectomy",
    "intermountain/cholecystectomy",
)
HELD_OUT_VIDEOS = "00004_", "00007_", "video17_", "video52_"
HELD_OUT_PHOTOGRAPHS = 50  # the last by name, which the models did not train on either
# ROBUST-MIS's frames from within a trocar, and those that are not clearly so. Model-labelled.
IN_TROCAR = {
    "prokto1": (13500,),
    "prokto2": (111883, 138844, 223264, 316762),
    "prokto3": (1500,),
    "rektum1": (50102, 161892, 336406, 373982),
}
UNCLEAR = {
    "prokto1": (355156, 356656, 358156, 359656, 364156, 365656, 367156),
    "prokto2": (148184,),
    "prokto3": (27665, 123665, 153665, 251826),
    "rektum1": (339406, 352906),
}


def frames_in(folder: Path) -> list[Path]:
    found = find_files(folder, IMAGE_SUFFIXES, recursive=True)
    return [path for path in found if "mask" not in str(path.relative_to(folder))]


def is_held_out(path: Path) -> bool:
    return path.name.startswith(HELD_OUT_VIDEOS) or path.parent.name.startswith(HELD_OUT_VIDEOS)


def held_out_photographs(data: Path) -> list[Path]:
    return frames_in(data / "photographs")[-HELD_OUT_PHOTOGRAPHS:]


def _is_listed(path: Path, listed: dict[str, tuple[int, ...]]) -> bool:
    return path.stem in map(str, listed.get(path.parent.name, ()))


def fitting_material(data: Path) -> Material:
    def fitting(name: str) -> list[Path]:
        return [path for path in frames_in(data / name) if not is_held_out(path)]

    def is_inside(path: Path) -> bool:
        return not (_is_listed(path, IN_TROCAR) or _is_listed(path, UNCLEAR))

    in_trocar = [path for path in fitting("robustmis/train") if _is_listed(path, IN_TROCAR)]
    held_out = held_out_photographs(data)
    return Material(
        inside=[list(filter(is_inside, fitting(name))) for name in INSIDE_SETS],
        trocar=2 * fitting("intermountain/trocar") + in_trocar,
        outside=fitting("intermountain/outside"),
        photographs=[path for path in fitting("photographs") if path not in held_out],
    )
