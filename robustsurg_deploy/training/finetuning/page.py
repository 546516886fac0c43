"""A page of before and after, on the held-out videos."""

from collections import defaultdict
from html import escape

import cv2
import numpy as np

from robustsurg_deploy.data.datasets import Dataset, Sample
from robustsurg_deploy.description.vocabulary import colours_for
from robustsurg_deploy.drawing.overlay import Overlay, OverlayStyle
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.sharing.covering import covered
from robustsurg_deploy.sharing.stills import PAGE_SIDE, InsideCheck, Sightings, kept_of
from robustsurg_deploy.support.arrays import Image, evenly_chosen
from robustsurg_deploy.support.pictures import as_data_address
from robustsurg_deploy.training.finetuning.comparison import Comparison
from robustsurg_deploy.training.finetuning.measuring import NEAR_TIP

PICTURED = 6
LOOKED_AT = 60
NO_PICTURES = "<p>No scored frame is known to be from inside the body.</p>"
TRIAL = """<p>"After" is a trial model, which did not train on the frames that are scored here. The
model that you get goes on from it, with all the recordings.</p>"""
STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { max-width: 1040px; margin: 2rem auto; padding: 0 1rem }
td, th { padding: 2px 14px 2px 0; text-align: right }
td:first-child, th:first-child { text-align: left }
.frames { display: grid; grid-template-columns: repeat(3, 1fr); gap: 6px } img { width: 100% }
"""


def comparison_page(
    comparison: Comparison, before: Segmenter, after: Segmenter, held_out: Dataset
) -> str:
    rows = "".join(
        f"<tr><td>{escape(name)}</td>"
        + "".join(f"<td>{'-' if value is None else f'{value:.1f}'}</td>" for value in values)
        + "</tr>"
        for name, *values in comparison.rows
    )
    known = comparison.circumstances
    reference = "The teacher's labels" if known.are_model_labelled else "Your labels"
    titles = reference, "Before", "After"
    is_inside = InsideCheck(before.cores.limit)
    by_gain = [held_out.samples[index] for index in np.argsort(-comparison.frame_gains)]
    looked_at = evenly_chosen(by_gain, LOOKED_AT)
    inside = [each for each in looked_at if is_inside(before(held_out.read(each)[0]))]
    chosen = evenly_chosen(inside, PICTURED)
    sightings = defaultdict[object, Sightings](lambda: Sightings(before.cores.limit, PAGE_SIDE))
    for sample in chosen:
        sightings[sample.video].look_at(held_out.read(sample)[0])
    pictures = "".join(
        f'<img alt="{title}" src="{as_data_address(picture)}">'
        for sample in chosen
        for title, picture in zip(
            titles, _panels(held_out, sample, sightings[sample.video], before, after), strict=True
        )
    )
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Before and after fine-tuning</title><style>{STYLE}</style>
<h1>Before and after fine-tuning</h1><p><b>{escape(comparison.verdict)}</b></p>
{TRIAL if known.are_held_out else ""}
<p>A class's score is the overlap of the model's region with the labelled one (IoU), in percent. An
instrument counts for a kind only if it has that name. A tip is found if it is within
{NEAR_TIP:.0%} of the picture's width from the labelled end. A dash marks a class that the model
does not have. Classes that are not labelled are not scored, so look at them below.</p>
<table><tr><th>Class</th><th>Before</th><th>After</th></tr>{rows}</table>
<h2>{"Held-out" if known.are_held_out else "Training"} frames, largest gain first</h2>
<div class="frames"><b>{reference}</b><b>Before</b><b>After</b>{pictures or NO_PICTURES}</div>
<p>Research use only; not a medical device. Text and all that surrounds the scope's picture are
blacked out automatically. Look through the frames before you pass this page on.</p></html>
"""


def _panels(
    dataset: Dataset, sample: Sample, sightings: Sightings, before: Segmenter, after: Segmenter
) -> list[Image]:
    image, mask = dataset.read(sample)
    palette = np.zeros((256, 3), np.uint8)
    palette[: len(dataset.labels.names)] = colours_for(dataset.labels.names, dataset.labels.roles)
    colours = palette[mask]
    labelled = np.where(
        colours.any(axis=2, keepdims=True), cv2.addWeighted(image, 0.5, colours, 0.5, 0), image
    )
    style = OverlayStyle(legend=False)
    drawn = [Overlay(model.description, style)(model(image)) for model in (before, after)]
    kept = kept_of(image, sightings.hidden_in(image))
    return [covered(picture, kept) for picture in (labelled, *drawn)]
