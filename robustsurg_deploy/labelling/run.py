"""From recordings to a folder that a labelling tool imports."""

import csv
import logging
import math
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from robustsurg_deploy.jobs.recordings import list_inputs
from robustsurg_deploy.labelling.candidates import Candidate, candidates_in
from robustsurg_deploy.labelling.choosing import choose, sharp_ones
from robustsurg_deploy.labelling.cleaning import with_kept_masks
from robustsurg_deploy.labelling.drafts import Draft, draft_of, label_colours
from robustsurg_deploy.labelling.formats import WRITERS
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.sharing.stills import InsideCheck
from robustsurg_deploy.support.console import progress_bar
from robustsurg_deploy.support.errors import InputError, OutputError
from robustsurg_deploy.support.locks import holding, lock_file_beside
from robustsurg_deploy.support.scratch import scratch_folder, staging_folder
from robustsurg_deploy.video.reading.sources import open_source
from robustsurg_deploy.video.source import Source

LOOKED_AT_FOR_EACH = 8
LEAST_LOOKED_AT = 240
NOTICE = """These outlines are model-labelled: a model made them, for a person to correct.
Check every one, and add what is missing, before you train or score on them.
Frames are named for a hash of their recording and their time in it. Text, and all that surrounds
the scope's picture, were blacked out automatically: leave those places unlabelled. Look through
the pictures before you pass them on.
"""

log = logging.getLogger(__name__)


def prepare_for_labelling(
    inputs: Sequence[str], count: int, layout: str, out: Path, segmenter: Segmenter
) -> list[tuple[Path, str, int]]:
    """Returns each recording with its tag and its number of frames, for the user's eyes only."""
    out = out.resolve()
    with holding(lock_file_beside(out), out):
        if out.exists() and not (out.is_dir() and not any(out.iterdir())):
            raise OutputError(
                out, "already exists, and may hold corrections; choose another folder"
            )
        contents = list_inputs(inputs, [out], nested_frames=True)
        sources = [open_source(path) for path in contents.recordings]
        for path, why in contents.left_out.items():
            log.warning("%s is left out: %s", path, why)
        with scratch_folder() as scratch:
            found = _look_through(sources, segmenter, count, scratch)
            candidates = [each for each, _ in found.values()]
            chosen = _choose_usable(candidates, count)
            _write(chosen, candidates, segmenter, layout, scratch / "out")
            _move_whole(scratch / "out", out)
    paths = {each.recording: path for each, path in found.values()}
    return [(path, tag, sum(c.recording == tag for c in chosen)) for tag, path in paths.items()]


def _choose_usable(candidates: list[Candidate], count: int) -> list[Candidate]:
    usable = sharp_ones(candidates)
    if not usable:
        raise InputError("every frame is blank or blurred, or not from inside the body")
    chosen = choose(usable, count)
    if len(chosen) < count:
        log.warning("only %d frames are sharp and unlike each other", len(chosen))
    return chosen


def _drafts(
    chosen: Sequence[Candidate], candidates: Sequence[Candidate], segmenter: Segmenter
) -> Iterator[Draft]:
    with progress_bar("cleaning", "frames", len(chosen)) as advance:
        advance(0)
        for each, frame, kept in with_kept_masks(chosen, candidates, segmenter.cores.limit):
            yield draft_of(each.name, frame, kept, segmenter)
            advance(1)


def _write(
    chosen: Sequence[Candidate],
    candidates: Sequence[Candidate],
    segmenter: Segmenter,
    layout: str,
    folder: Path,
) -> None:
    folder.mkdir()
    WRITERS[layout](_drafts(chosen, candidates, segmenter), label_colours(segmenter), folder)
    (folder / "MODEL_LABELLED.md").write_text(NOTICE, "utf-8")
    with (folder / "frames.csv").open("w", newline="") as file:
        rows = ([f"{c.name}.jpg", c.recording, c.index, f"{c.time:.3f}"] for c in chosen)
        csv.writer(file).writerows([["file", "recording", "index", "time"], *rows])


def _move_whole(folder: Path, out: Path) -> None:
    """`out` appears at once, although it may be on another disk."""
    with staging_folder(out.parent) as staging:
        copy = shutil.copytree(folder, staging / "out")
        if out.exists():
            out.rmdir()
        copy.rename(out)


def _look_through(
    sources: Sequence[Source], segmenter: Segmenter, count: int, scratch: Path
) -> dict[str, tuple[Candidate, Path]]:
    """By name, so that a recording given twice counts once."""
    share = math.ceil(count / len(sources))
    looked_at = max(LOOKED_AT_FOR_EACH * share, LEAST_LOOKED_AT // len(sources))
    is_inside = InsideCheck(segmenter.cores.limit)
    found = {}
    with progress_bar("looking", "frames", None) as advance:
        for source in sources:
            assert source.path is not None
            for candidate in candidates_in(
                source, segmenter, is_inside, looked_at, 2 * share, scratch
            ):
                found[candidate.name] = candidate, source.path
                advance(1)
    return found
