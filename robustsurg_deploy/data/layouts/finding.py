"""Find the picture that a label file names, although tools move and rename pictures."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from robustsurg_deploy.support.errors import InputError

UPLOAD_PREFIX = re.compile(r"[0-9a-f]{8}(?:-|__)(.+)")  # Label Studio adds one or two
SERVED_FILE = re.compile(r"\?(?:d|filepath)=([^&]+)")  # and serves a file at such an address


def loosely(name: str) -> str:
    """What is left of a name on another system, or after an upload."""
    return unicodedata.normalize("NFC", unquote(name)).casefold().replace(" ", "_")


def earlier_names(name: str) -> Iterator[str]:
    """The name, and what it was before each upload."""
    yield name
    if match := UPLOAD_PREFIX.fullmatch(name):
        yield from earlier_names(match[1])


def stated_path(text: str) -> Path:
    """From a path of any system, or from an address."""
    if served := SERVED_FILE.search(text):
        path = served[1]
    else:
        path = text.partition("?")[0] if "://" in text else text
    return Path(PureWindowsPath(re.sub("%2F|%5C", "/", path, flags=re.IGNORECASE)).as_posix())


class PictureFinder:
    """Gives each picture to one entry at most."""

    def __init__(self, pictures: Iterable[Path]) -> None:
        self._pictures = list(pictures)
        self._by_name = defaultdict[str, list[Path]](list)
        for picture in self._pictures:
            self._by_name[loosely(picture.name)].append(picture)
        self._claims: dict[Path, Path] = {}

    def find(self, stated: Path, source: Path) -> Path | None:
        """`source` is the file that states the path."""
        namesakes = (self._by_name.get(name) for name in earlier_names(loosely(stated.name)))
        nearness = {
            each: _nearness(each, stated, source) for each in next(filter(None, namesakes), [])
        }
        best = max(nearness.values(), default=None)
        nearest = [each for each in nearness if nearness[each] == best]
        if len(nearest) > 1:
            raise InputError(
                f"{source}: its image {stated.name} could be {nearest[0]} or {nearest[1]}; "
                "remove one, or give its folder too"
            )
        return nearest[0] if nearest else None

    def claim(self, picture: Path, source: Path) -> None:
        if earlier := self._claims.get(picture):
            where = (
                f"twice in {source}" if earlier == source else f"in {earlier} and again in {source}"
            )
            raise InputError(f"{picture}: is labelled {where}; keep one set of its labels")
        self._claims[picture] = source

    def unclaimed(self) -> list[Path]:
        """The pictures without labels that lie beside those with labels."""
        folders = {picture.parent for picture in self._claims}
        return [p for p in self._pictures if p.parent in folders and p not in self._claims]


def real_part(picture: Path, stated: Path) -> Path:
    """The end of the picture's path that was stated, less its suffix."""
    folders = _shared(picture.parent.parts[::-1], stated.parent.parts[::-1])
    return Path(*picture.parts[-1 - folders :]).with_suffix("")


def _nearness(picture: Path, stated: Path, source: Path) -> tuple[int, ...]:
    return (
        len(real_part(picture, stated).parts),
        _shared(picture.parts, source.parts),
        # instances_val.json goes with images/val/
        sum(f"_{source.stem}".endswith(f"_{folder}") for folder in picture.parent.parts),
        picture.name == stated.name,
    )


def _shared(first: tuple[str, ...], second: tuple[str, ...]) -> int:
    differ = (index for index, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differ, min(len(first), len(second)))
