"""The classes of a YOLO folder, by their numbers."""

from pathlib import Path

import yaml

from robustsurg_deploy.data.layouts.listing import Listing
from robustsurg_deploy.support.documents import read_json, read_text, read_yaml
from robustsurg_deploy.support.errors import InputError, reading

NAME_LISTS = ("classes.txt", "obj.names")
WHAT = "a list of classes"
Names = dict[int, str]


def class_names(listing: Listing) -> tuple[Path, Names]:
    """With the file that they come from. They are empty if no file names them."""
    for paths, read in (
        (listing.ending(".yaml", ".yml"), _from_yaml),
        (listing.named("notes.json"), _from_notes),
        (listing.named(*NAME_LISTS), _from_lines),
    ):
        found = [(path, names) for path in paths if (names := read(path))]
        for path, names in found:
            if names != found[0][1]:
                raise InputError(f"{found[0][0]} and {path} number the classes differently")
        if found:
            return found[0]
    return listing.root / "labels", {}


def _from_yaml(path: Path) -> Names:
    settings = read_yaml(path)
    if not settings.get("names"):
        return {}
    with reading(path, WHAT):
        if "kpt_shape" in settings:
            raise ValueError("it is of key points, which are no outlines")
        # As typed, since YAML would take a class called `no` or `010` for another thing.
        given = yaml.load(path.read_bytes(), yaml.BaseLoader)["names"]
        if isinstance(given, str) and "," in given:
            given = given.split(",")
        numbered = dict(enumerate(given)) if isinstance(given, list) else given
        if not (isinstance(numbered, dict) and all(isinstance(n, str) for n in numbered.values())):
            raise ValueError("write the names as a list, as in names: [liver, clip]")
        names = {int(number): name.strip() for number, name in numbered.items()}
        if int(settings.get("nc") or len(names)) != len(names):
            raise ValueError(f"nc is {settings['nc']}, but there are {len(names)} names")
    return dict(sorted(names.items()))


def _from_notes(path: Path) -> Names:
    """Label Studio's. Its numbers may differ from the order of its classes.txt."""
    with reading(path, WHAT):
        categories = read_json(path).get("categories", [])
        return {int(each["id"]): each["name"] for each in categories}


def _from_lines(path: Path) -> Names:
    """An empty line is kept, to be refused: tools disagree on whether it takes a number."""
    return dict(enumerate(map(str.strip, read_text(path).rstrip().splitlines())))
