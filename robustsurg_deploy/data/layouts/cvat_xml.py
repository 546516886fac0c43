"""CVAT's own export, "CVAT for images 1.1": an XML file of shapes, and its pictures."""

from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from robustsurg_deploy.data.canvas import Canvas, size_from
from robustsurg_deploy.data.labels import label_set_of
from robustsurg_deploy.data.layouts.finding import PictureFinder, real_part, stated_path
from robustsurg_deploy.data.layouts.listing import NO_LABELS, Listing
from robustsurg_deploy.data.origins import origin_of, split_named_in
from robustsurg_deploy.data.outlines import from_run_lengths, placed
from robustsurg_deploy.data.samples import Dataset, Sample
from robustsurg_deploy.support.arrays import Mask, Size
from robustsurg_deploy.support.documents import read_xml
from robustsurg_deploy.support.errors import reading
from robustsurg_deploy.support.pictures import IMAGE_SUFFIXES

WHAT = "CVAT's annotations"


def find(listing: Listing) -> Dataset | None:
    if not (paths := listing.opening_with(".xml", rb"<annotations>\s*<version>")):
        return None
    documents = {path: read_xml(path) for path in paths}
    names: list[str] = []
    for path, document in documents.items():
        with reading(path, WHAT):
            names += _names(document)
    labels, ids = label_set_of(names, paths[0], listing.classes)
    class_ids, finder = dict(zip(names, ids, strict=True)), PictureFinder(listing.pictures)

    frames, samples, unpaired = dict[Path, Element](), [], []
    for path, document in documents.items():
        for frame in document.iterfind("image"):
            subset, name = frame.get("subset", path.stem), stated_path(frame.get("name", ""))
            if not (image := _picture_of(subset / name, path, finder)):
                unpaired.append(f'{path}: its image {name} is missing; export with "Save images"')
                continue
            finder.claim(image, path)
            video, split = origin_of(real_part(image, name), labels.video_pattern)
            samples.append(Sample(image, path, video, split or split_named_in(subset)))
            frames[image] = frame
    listing.warn_of(finder.unclaimed(), NO_LABELS)
    left_out = listing.passed_over({image: bool(_shapes(frame)) for image, frame in frames.items()})
    samples = [sample for sample in samples if sample.image not in left_out]

    def draw(sample: Sample, size: Size) -> Mask:
        assert sample.mask is not None
        frame = frames[sample.image]
        with reading(sample.mask, f"the outlines of {sample.image.name}"):
            canvas = Canvas(sample.image, size, size_from(frame.get("height"), frame.get("width")))
            for shape in _shapes(frame):
                canvas.layer = int(shape.get("z_order", 0))
                _add(shape, class_ids[shape.attrib["label"]], canvas)
            return canvas.mask(labels)

    return Dataset(listing.root, labels, samples, unpaired, draw)


def _names(document: Element) -> list[str]:
    """The listed classes, less those of tags and of a skeleton's points, and any others in use."""
    if document.find("track") is not None:
        raise ValueError('it has the tracks of a video; export as "CVAT for images 1.1"')
    listed = [
        label.findtext("name", "")
        for label in document.iterfind("meta//labels/label")
        if label.findtext("type") not in ("tag", "skeleton") and not label.findtext("parent")
    ]
    frames = document.iterfind("image")
    used = (shape.attrib["label"] for frame in frames for shape in _shapes(frame))
    return list(dict.fromkeys([*listed, *used]))


def _shapes(frame: Element) -> list[Element]:
    return [each for each in frame if each.tag != "tag"]


def _picture_of(stated: Path, source: Path, finder: PictureFinder) -> Path | None:
    """A frame of a video is named without its suffix."""
    paths = (Path(f"{stated}{suffix}") for suffix in ["", *sorted(IMAGE_SUFFIXES)])
    return next(filter(None, (finder.find(path, source) for path in paths)), None)


def _add(shape: Element, class_id: int, canvas: Canvas) -> None:
    def numbers(keys: str) -> list[float]:
        return [float(shape.attrib[key]) for key in keys.split()]

    match shape.tag:
        case "polygon":
            canvas.add_polygons(class_id, [shape.attrib["points"].replace(";", ",").split(",")])
        case "ellipse":
            degrees = float(shape.get("rotation", 0))
            canvas.add_ellipse(class_id, numbers("cx cy"), numbers("rx ry"), degrees)
        case "mask":
            # Its runs go along the rows of its box, where COCO's go down the columns.
            size = int(shape.attrib["width"]), int(shape.attrib["height"])
            counts = [int(each) for each in shape.attrib["rle"].split(",")]
            patch = from_run_lengths({"size": size, "counts": counts}, size).T
            canvas.add_pixels(class_id, placed(patch, numbers("left top"), canvas.stated))
        case "box":
            corner = numbers("xtl ytl")
            canvas.add_box(class_id, [corner, np.subtract(numbers("xbr ybr"), corner)])
        case kind:
            raise ValueError(f"'{shape.get('label')}' is of the kind {kind}, which is no outline")
