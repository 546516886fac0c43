"""Frames from all over a recording, without decoding all of a long one."""

import itertools
from collections.abc import Iterator

from robustsurg_deploy.support.arrays import evenly_chosen
from robustsurg_deploy.video.frame import Frame, frame_at
from robustsurg_deploy.video.reading.file_source import FileSource
from robustsurg_deploy.video.reading.image_source import PictureSource
from robustsurg_deploy.video.source import Source

SHORT = 750  # frames, which are quick to decode


def spread_frames(source: Source, count: int, least: int) -> Iterator[Frame]:
    """About `count` of them. A long video gives key frames alone, if it has `least` of those."""
    if isinstance(source, PictureSource):
        return (frame_at(slot, *read()) for slot, read in evenly_chosen(source.pictures, count))
    total = source.frame_count or count
    if isinstance(source, FileSource):
        keys, total = source.count_key_frames()
        if total > SHORT and keys >= least:
            return source.key_frames(float(total / source.rate) / count)
    every = max(1, total // count)
    return itertools.islice(source.frames(), 0, every * count if source.is_live else None, every)
