"""`PARTIAL.txt`, which shows people what a record says. A folder's has a line for each part."""

from collections.abc import Callable

from robustsurg_deploy.outputs.places import Place
from robustsurg_deploy.support.files import replacing
from robustsurg_deploy.support.locks import holding, lock_file_beside
from robustsurg_deploy.support.text import printable

PARTIAL = "This output is partial"
PATIENCE_S = 10  # for the run that writes the folder's other part


def line_start(place: Place) -> str:
    return f"{PARTIAL} ({place.part.name}):" if place.part else f"{PARTIAL}:"


def marker_lines(place: Place) -> list[str]:
    if not place.marker.exists():
        return []
    return place.marker.read_text("utf-8", "replace").splitlines()


def is_marked(place: Place) -> bool:
    return any(line.startswith(line_start(place)) for line in marker_lines(place))


def mark(place: Place, cause: str) -> None:
    own_line = f"{line_start(place)} {printable(cause)}"
    edit_marker(place, lambda lines: [*_others(place, lines), own_line])


def unmark(place: Place) -> None:
    if place.marker.exists():
        edit_marker(place, lambda lines: _others(place, lines))


def _others(place: Place, lines: list[str]) -> list[str]:
    return [line for line in lines if not line.startswith(line_start(place))]


def edit_marker(place: Place, edit: Callable[[list[str]], list[str]]) -> None:
    with holding(lock_file_beside(place.marker), place.marker, PATIENCE_S):
        lines = edit(marker_lines(place))
        if not lines:
            place.marker.unlink(missing_ok=True)
            return
        with replacing(place.marker) as scratch:
            scratch.write_text("".join(f"{line}\n" for line in lines), "utf-8")
