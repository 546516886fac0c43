"""From all that the model found in a recording to its final tracks, tables and measures."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from robustsurg_deploy.analysis.activity import Activity
from robustsurg_deploy.analysis.corrections import Correction, corrected
from robustsurg_deploy.analysis.first_pass import Observation
from robustsurg_deploy.analysis.fragments import find_fragments
from robustsurg_deploy.analysis.joining import join
from robustsurg_deploy.analysis.measures import Measures
from robustsurg_deploy.analysis.naming import named_tracks
from robustsurg_deploy.analysis.tables import (
    BY_FRAME,
    FrameTables,
    write_events,
    write_tracks,
    write_views,
)
from robustsurg_deploy.analysis.timeline import Timeline
from robustsurg_deploy.analysis.tracks import Tracks
from robustsurg_deploy.analysis.usable import Usable
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.runtime.instruments.naming import Namer
from robustsurg_deploy.support.files import replacing


@dataclass(frozen=True)
class Findings:
    usable: Usable
    tracks: Tracks
    timeline: Timeline
    activity: Activity
    measures: Measures
    summary: dict[str, Any]  # its part of summary.json


class SecondPass:
    """Making one settles the tracks and checks the corrections, and writes nothing."""

    def __init__(
        self,
        frames: Iterable[Observation],
        description: ModelDescription,
        corrections: Sequence[Correction] = (),
    ) -> None:
        """`frames` is looped over several times."""
        namer = Namer(description)
        self._frames = frames
        self._classes = description.class_names
        self._corrections = list(dict.fromkeys(corrections))
        self._usable = Usable(frames)
        fragments = find_fragments(frames, self._usable, namer)
        instruments = join(fragments, self._usable.trusted_seconds)
        found = named_tracks(instruments, namer)
        self._tracks = Tracks(corrected(found, corrections, namer.kinds))

    def write_tables(self, folder: Path) -> Findings:
        tracks = self._tracks
        timeline = Timeline(len(self._classes))
        activity = Activity(tracks)
        with contextlib.ExitStack() as files:
            paths = [files.enter_context(replacing(folder / name)) for name in BY_FRAME]
            tables = files.enter_context(contextlib.closing(FrameTables(paths, self._classes)))
            for frame in self._frames:
                is_usable = frame in self._usable
                seen = tracks.seen_in(frame) if is_usable else {}
                timeline.add(frame, is_usable)
                tables.add(frame, is_usable, ((track.identity, seen[track]) for track in seen))
                if is_usable:
                    activity.add(frame, seen)
        activity.finish()
        measures = Measures(timeline, activity)
        write_events(folder / "events.csv", tracks, measures)
        write_tracks(folder / "tracks.csv", tracks, measures)
        write_views(folder / "views.csv", timeline.views)
        summary = self._summary(timeline, measures)
        return Findings(self._usable, tracks, timeline, activity, measures, summary)

    def _summary(self, timeline: Timeline, measures: Measures) -> dict[str, Any]:
        return {
            "frames": timeline.frames,
            "unfamiliar_frames": timeline.unfamiliar_frames,
            "usable_frames": timeline.usable_frames,
            "start": round(timeline.start, 4),
            "end": round(timeline.end, 4),
            "seconds": round(timeline.end - timeline.start, 3),
            "usable_seconds": round(timeline.usable_seconds, 3),
            "view_seconds": timeline.views.seconds(),
            "frames_a_second": round(measures.rate, 3),
            "mean_shares": dict(zip(self._classes, timeline.mean_shares(), strict=True)),
            "corrections": [asdict(each) for each in self._corrections],
        } | measures.summary(self._tracks.all)
