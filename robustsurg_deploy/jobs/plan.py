"""What a run is asked for, and which outputs that makes."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from robustsurg_deploy.drawing.overlay import OverlayStyle
from robustsurg_deploy.outputs.destinations import Destination
from robustsurg_deploy.outputs.fingerprint import fingerprint
from robustsurg_deploy.outputs.places import MASKS, REPORT, Place
from robustsurg_deploy.outputs.records import Provenance
from robustsurg_deploy.outputs.sinks import STANDARD_OUTPUT, is_mask_video
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.pictures import IMAGE_SUFFIXES
from robustsurg_deploy.video.reading.options import Reading
from robustsurg_deploy.video.span import Span
from robustsurg_deploy.video.writing.writer import CONTAINERS

Destinations = dict[str, Destination]  # by the name of their field in Outputs


@dataclass(frozen=True)
class Settings:
    """All that shapes the outputs. Records and reports store it, so it must name nobody."""

    style: OverlayStyle = field(default_factory=OverlayStyle)
    span: Span = field(default_factory=Span)
    smooth: bool = True
    keep_audio: bool = False
    reading: Reading = field(default_factory=Reading)


@dataclass(frozen=True)
class Outputs:
    overlay: Path | None = None
    masks: Path | None = None
    report: Path | None = None
    overwrite: bool = False
    lines: Path | None = None  # of JSON; "-" is the standard output
    url: str | None = field(default=None, repr=False)  # to send the overlay to
    index: Path | None = None  # an archive's table with full paths
    ca_file: Path | None = None  # the authorities to trust for `url`
    title: str | None = None  # of the report; no setting, since it may name a person

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.overlay, self.masks, self.report, self.lines) if path]


def provenance_of(
    inputs: Sequence[Path], model_hash: str, framing: bool, settings: Settings, views: bool = True
) -> Provenance:
    """`inputs` are the files or folders of one recording. A feed has none."""
    as_stored = json.loads(json.dumps(asdict(settings)))
    return Provenance(
        input=fingerprint(inputs) if inputs else None,
        model=model_hash,
        settings=as_stored | {"framing": framing, "views": views},
    )


def destinations_of(outputs: Outputs, inputs: Sequence[Path]) -> Destinations:
    """Refuses outputs that would clash with each other or with an input."""
    overwrite = outputs.overwrite
    destinations = {}
    if outputs.lines and outputs.lines != STANDARD_OUTPUT:
        destinations["lines"] = Destination(outputs.lines, None, overwrite)
    if outputs.report:
        destinations["report"] = Destination(outputs.report, REPORT, overwrite)
    if outputs.masks:
        destinations["masks"] = _mask_destination(outputs.masks, overwrite)
    if outputs.overlay:
        destinations["overlay"] = Destination(outputs.overlay, None, overwrite)
    places = [destination.place for destination in destinations.values()]
    for place in places:
        _refuse_inputs(place, inputs)
        if not place.part and sum(_is_shared(place, other) for other in places) > 1:
            raise InputError(f"{place.path}: is given for two outputs")
    return destinations


def _mask_destination(path: Path, overwrite: bool) -> Destination:
    if is_mask_video(path):
        return Destination(path, None, overwrite)
    if path.suffix.lower() in CONTAINERS and not path.is_dir():
        raise InputError(f"{path}: masks go to a folder, or to a file whose name ends in .mkv")
    return Destination(path, MASKS, overwrite)


def _is_shared(file: Place, other: Place) -> bool:
    path = file.path.resolve()
    is_in_its_part = path.parent == other.folder.resolve() and other.owns(path.name)
    return is_in_its_part or path == other.path.resolve()


def _refuse_inputs(place: Place, inputs: Sequence[Path]) -> None:
    for each in (place, place.staging) if place.files() else (place,):
        if each.path.exists() and any(_would_replace(each, path) for path in inputs):
            raise InputError(f"{each.path}: is the input; choose another output")


def _would_replace(place: Place, source: Path) -> bool:
    if not source.exists():
        return False
    if place.path.samefile(source):
        return True
    if place.part:
        return place.part.owns(source.name) and place.path.samefile(source.parent)
    return place.path.suffix.lower() in IMAGE_SUFFIXES and place.folder.samefile(source)
