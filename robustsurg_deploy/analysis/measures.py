"""A recording's measures. One for which it has too few frames, or too few usable, is None."""

from collections.abc import Sequence
from typing import Any

from robustsurg_deploy.analysis.activity import Activity
from robustsurg_deploy.analysis.motion import Motion
from robustsurg_deploy.analysis.timeline import Timeline
from robustsurg_deploy.analysis.tracks import Track
from robustsurg_deploy.description.vocabulary import KINDS

OF_A_KIND = ("seconds_in_view", "entries", "path_length", "mean_speed", "idle_share", "smoothness")
TOTALS = ("seconds_with_instruments", "seconds_with_two_instruments")
# In frames a second. Down to these, each stays within about 15% of its value at 25 a second in
# `python -m benchmarks reports`.
MIN_RATES = {
    "seconds_in_view": 1,
    "seconds_with_instruments": 1,
    "seconds_with_two_instruments": 1,
    "tip_maps": 2,
    "entries": 5,
    "path_length": 5,
    "mean_speed": 5,
    "idle_share": 5,
    "smoothness": 5,
}
SLACK = 0.95  # 5 frames a second, taken from 29.97, are not quite 5
# With less usable footage than both of these, a 0 would say nothing about the recording.
MIN_USABLE_SHARE = 0.1
MIN_USABLE_S = 10.0


class Measures:
    def __init__(self, timeline: Timeline, activity: Activity) -> None:
        self._activity = activity
        self.rate = timeline.frames / timeline.seconds if timeline.seconds else 0
        self._timeline = timeline
        enough_s = min(MIN_USABLE_S, MIN_USABLE_SHARE * timeline.seconds)
        self._lacks_footage = timeline.usable_seconds < enough_s
        self.not_taken = {
            name: least
            for name, least in MIN_RATES.items()
            if self._lacks_footage or self.rate < SLACK * least
        }

    def warning(self) -> str | None:
        """In the form of a note about the input."""
        if self._lacks_footage:
            return (
                f"only {self._timeline.usable_seconds:.1f} of {self._timeline.seconds:.1f} seconds "
                "are usable, which is too little to measure, so every measure is null"
            )
        if not self.not_taken:
            return None
        return (
            f"at {self.rate:.3g} frames a second, {', '.join(self.not_taken)} cannot be measured, "
            f"and are null; every measure holds from {max(MIN_RATES.values())} a second"
        )

    def of_track(self, track: Track) -> dict[str, Any]:
        return self._of_tracks([track], self._activity.seconds[track])

    def summary(self, tracks: Sequence[Track]) -> dict[str, Any]:
        activity = self._activity
        kinds = {}
        for kind in kinds_of(tracks):
            seconds = sum(interval.seconds for interval in activity.in_view[kind])
            kinds[kind] = self._of_tracks([each for each in tracks if each.name == kind], seconds)
        totals = {
            "seconds_with_instruments": self._seconds_with(1),
            "seconds_with_two_instruments": self._seconds_with(2),
            "tip_maps": {kind: activity.tip_maps[kind].round(2).tolist() for kind in kinds},
        }
        return {"not_measured": self.not_taken, "instruments": kinds} | self._that_hold(totals)

    def _of_tracks(self, tracks: Sequence[Track], seconds: float) -> dict[str, Any]:
        motion = sum((self._activity.motion[track] for track in tracks), Motion())
        counts = {
            "seconds_in_view": round(seconds, 3),
            "entries": sum(track.entries for track in tracks),
        }
        return self._that_hold(counts | motion.measures())

    def _seconds_with(self, least: int) -> float:
        by_count = self._activity.seconds_by_count
        return round(sum(seconds for count, seconds in by_count.items() if count >= least), 3)

    def _that_hold(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: None if name in self.not_taken else value for name, value in values.items()}


def kinds_of(tracks: Sequence[Track]) -> list[str]:
    names = {track.name for track in tracks}
    return [*(kind for kind in KINDS if kind in names), *sorted(names - {*KINDS})]
