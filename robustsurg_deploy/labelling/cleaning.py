"""Find what must be black in each chosen frame, with the help of others of its recording."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from robustsurg_deploy.labelling.candidates import Candidate
from robustsurg_deploy.sharing.stills import Sightings, kept_of
from robustsurg_deploy.support.arrays import Array, Image, evenly_chosen
from robustsurg_deploy.support.pictures import read_image

LEAST_COMPARED = 5
MOST_COMPARED = 24  # among many more frames, false sightings would meet by chance


def with_kept_masks(
    chosen: Sequence[Candidate], candidates: Sequence[Candidate], threads: int | None
) -> Iterator[tuple[Candidate, Image, Array]]:
    """Each with its frame and what may stay of it. `chosen` is in the order of their names."""
    for recording, group in itertools.groupby(chosen, lambda each: each.recording):
        own = list(group)
        names = {each.name for each in own}
        others = [c for c in candidates if c.recording == recording and c.name not in names]
        witnesses = evenly_chosen(others, max(0, LEAST_COMPARED - len(own)))
        for numbers in np.array_split(range(len(own)), math.ceil(len(own) / MOST_COMPARED)):
            compared = [own[number] for number in numbers]
            sightings = Sightings(threads)
            for each in *compared, *witnesses:
                sightings.look_at(read_image(each.file))
            for each in compared:
                frame = read_image(each.file)
                yield each, frame, kept_of(frame, sightings.hidden_in(frame))
