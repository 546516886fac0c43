"""Class files: what the values or colours in a dataset's masks mean."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from robustsurg_deploy.data.origins import split_named_in
from robustsurg_deploy.description.classes import Byte
from robustsurg_deploy.description.vocabulary import Role, plain, role_by_name
from robustsurg_deploy.support.arrays import IGNORE, Array, Mask
from robustsurg_deploy.support.documents import read_yaml
from robustsurg_deploy.support.errors import InputError, explain_invalid
from robustsurg_deploy.support.pictures import open_picture
from robustsurg_deploy.support.settings import Strict

BUILT_IN = Path(__file__).parent / "label_sets"
UNLABELLED = "__ignore__"  # LabelMe's name


def _as_values(given: object) -> list[object]:
    values = given if isinstance(given, list | tuple) else [given]
    for value in values:
        is_colour = isinstance(value, str) and re.fullmatch(r"#[0-9a-fA-F]{6}", value)
        if not is_colour and (type(value) is not int or not 0 <= value <= 65535):
            raise ValueError(
                f'expected a mask value, or a colour in quotes like "#ff8000": {value}'
            )
    return list(values)


Values = Annotated[tuple[int | str, ...], BeforeValidator(_as_values)]


class Label(Strict):
    values: Values
    includes: tuple[str, ...] = ()  # a model's classes that count as this one
    rest: bool = False  # stands for every class that the set does not name
    role: Role | None = None  # by default, what its name says

    @model_validator(mode="before")
    @classmethod
    def _allow_bare_values(cls, given: Any) -> Any:
        return given if isinstance(given, dict) else {"values": given}


class LabelSet(Strict):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str = "an unnamed dataset"  # models record it, so it is never a file's or a folder's
    credit: str = ""
    classes: dict[str, Label] = Field(min_length=2, max_length=200)
    ignore: Values = ()
    threshold: Byte | None = None  # lossy binary masks: above it is the second class
    video_pattern: re.Pattern[str] | None = None  # its first group names the video
    stills: bool = False  # each picture whose name shows no video is of another patient

    @model_validator(mode="after")
    def _check(self) -> Self:
        values = [value for value, _ in self._ids_by_value()]
        for value in values:
            if values.count(value) > 1:
                raise ValueError(f'{value} is given twice (write a colour as "#rrggbb")')
        if len({type(value) for value in values}) > 1:
            raise ValueError("give either mask values or colours, not both")
        if self.threshold is not None and len(self.classes) != 2:
            raise ValueError("threshold needs exactly two classes")
        if sum(label.rest for label in self.classes.values()) > 1:
            raise ValueError("only one class can be the rest")
        if self.video_pattern and not self.video_pattern.groups:
            raise ValueError("video_pattern needs a group in brackets that names the video")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.classes)

    @property
    def roles(self) -> tuple[Role, ...]:
        return tuple(label.role or role_by_name(name) for name, label in self.classes.items())

    @property
    def are_instruments(self) -> list[bool]:
        return [role == "instrument" for role in self.roles]

    def _ids_by_value(self) -> list[tuple[int | str, int]]:
        groups = [*enumerate(label.values for label in self.classes.values())]
        return [
            (value.lower() if isinstance(value, str) else value, class_id)
            for class_id, values in [*groups, (IGNORE, self.ignore)]
            for value in values
        ]

    def read_mask(self, path: Path) -> Mask:
        """Class ids, with IGNORE where unlabelled. An unknown value is an error."""
        picture = open_picture(path)
        if self.threshold is not None:
            grey = np.asarray(picture.convert("L"))
            return (grey > (self.threshold if grey.max() > 1 else 0)).astype(np.uint8)
        known = self._ids_by_value()
        by_colour = isinstance(known[0][0], str)
        if by_colour:
            codes = np.asarray(picture.convert("RGB")) @ np.array([65536, 256, 1])
        elif len(picture.getbands()) == 1:
            codes = np.asarray(picture).astype(np.int32)
        else:
            codes = _grey_codes(np.asarray(picture.convert("RGB")), path)
        mask, is_known = np.zeros(codes.shape, np.uint8), np.zeros(codes.shape, bool)
        for value, class_id in known:
            here = codes == (int(value[1:], 16) if isinstance(value, str) else value)
            mask[here] = class_id
            is_known |= here
        if not is_known.all():
            code = codes[~is_known][0]
            shown = f"colour #{code:06x}" if by_colour else f"value {code}"
            raise InputError(
                f"{path}: unknown mask {shown}; it is not in the classes of {self.name}"
            )
        return mask


def _grey_codes(rgb: Array, path: Path) -> Array:
    if (rgb != rgb[..., :1]).any():
        raise InputError(f'{path}: a colour mask; give colours such as "#ff8000" in the class file')
    return rgb[..., 0]


def built_in_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.yaml"))


def load_label_set(source: str | Path) -> LabelSet:
    """`source` is a class file or the name of a built-in one."""
    path = _class_file(source)
    return _validated(read_yaml(path), path)


def _class_file(source: str | Path) -> Path:
    path = BUILT_IN / f"{source}.yaml" if source in built_in_names() else Path(source)
    if not path.is_file():
        raise InputError(f"{source}: no such class file; built in: {', '.join(built_in_names())}")
    return path


def _validated(settings: dict[str, Any], path: Path) -> LabelSet:
    try:
        return LabelSet.model_validate(settings)
    except ValidationError as error:
        raise explain_invalid(error, path) from None


def _extras(source: Path, given: str | Path | None) -> LabelSet | None:
    """The class file that goes with a tool's list. It need not list the classes again."""
    folders = [source.parent]
    if source.parent.name.lower() == "annotations" or split_named_in(source.parent.name):
        folders.append(source.parent.parent)
    nearby = filter(Path.is_file, (folder / "classes.yaml" for folder in folders))
    if not (found := given or next(nearby, None)):
        return None
    path = _class_file(found)
    return _validated({"classes": {"background": 0, UNLABELLED: 1}} | read_yaml(path), path)


def label_set_of(
    names: Sequence[str], source: Path, given: str | Path | None
) -> tuple[LabelSet, list[int]]:
    """The classes of a labelling tool's own list, and the id of each name in it.

    What nobody outlined is id 0, as is LabelMe's `_background_`. A class file, `given` or beside
    the list, may add roles, `includes` and a video pattern; its mask values are not used.
    """
    extras = _extras(source, given)
    known = {plain(name): label for name, label in extras.classes.items()} if extras else {}
    spelt = {"background": "background"}
    keys = ["background" if plain(name) == "_background_" else plain(name) for name in names]
    for place, (key, name) in enumerate(zip(keys, names, strict=True), start=1):
        if not key:
            raise InputError(f"{source}: class {place} of {len(names)} has no name")
        if name != UNLABELLED:
            spelt.setdefault(key, name.strip())
    if len(spelt) == 1:
        raise InputError(f"{source}: has no class but the background")
    classes = {
        name: known.get(key, Label(values=())).model_copy(update={"values": (index,)})
        for index, (key, name) in enumerate(spelt.items())
    }
    settings = dict(extras) if extras else {}
    labels = _validated(settings | {"classes": classes, "ignore": (), "threshold": None}, source)
    ids = {key: index for index, key in enumerate(spelt)}
    return labels, [ids.get(key, IGNORE) for key in keys]
