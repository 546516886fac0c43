"""Measures of a tip's path. Lengths are in widths of the scope's picture."""

from dataclasses import astuple, dataclass

import cv2
import numpy as np

from robustsurg_deploy.analysis.first_pass import Observation, Sighting
from robustsurg_deploy.support.arrays import Array

RATE = 10  # samples a second, whatever the video's own rate
FINE = 10  # points a sample, among which the path is smoothed so that every frame counts
BLUR_S = 0.15
IDLE_SPEED = 0.03
WINDOW = 3 * RATE  # the samples that smoothness is taken over at a time
MIN_WINDOW = RATE
SPECTRUM = 512
MIN_AMPLITUDE = 0.05
MAX_HIDDEN_S = 0.3  # a path goes on across a shorter gap
MAX_POINTS = 5000  # then a path is measured and begun again, which keeps memory flat


@dataclass(frozen=True)
class Motion:
    """Sums, so that the parts of a path can be added."""

    seconds: float = 0
    length: float = 0
    idle_seconds: float = 0
    judged_length: float = 0  # of the windows whose smoothness was taken
    weighted_smoothness: float = 0

    def __add__(self, other: "Motion") -> "Motion":
        return Motion(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def measures(self) -> dict[str, float | None]:
        def ratio(part: float, whole: float) -> float | None:
            return round(part / whole, 4) if whole else None

        return {
            "path_length": round(self.length, 4) if self.seconds else None,
            "mean_speed": ratio(self.length, self.seconds),
            "idle_share": ratio(self.idle_seconds, self.seconds),
            "smoothness": ratio(self.weighted_smoothness, self.judged_length),
        }


class TipPath:
    """One tip's path over the tissue, with the camera's motion taken out."""

    def __init__(self) -> None:
        self._motion = Motion()
        self._times: list[float] = []
        self._points: list[Array] = []
        self._tip = np.zeros(2)  # where the last tip would be now, had it stayed on that tissue
        self._live_track = 0
        self._seen_until = 0.0

    def add(self, frame: Observation, sighting: Sighting | None) -> None:
        camera = np.reshape(frame.camera, (2, 3))
        self._tip = camera[:, :2] @ self._tip + camera[:, 2]
        if sighting is None:
            return
        # From one part of an instrument to another, the tip would jump without having moved.
        is_other_part = sighting.live_track != self._live_track
        if is_other_part or frame.time - self._seen_until > MAX_HIDDEN_S:
            self.finish()
        tip = np.multiply(sighting.tip, (frame.pixel_aspect, 1))
        point = (tip - self._tip) / frame.width + (self._points[-1] if self._points else 0)
        if len(self._times) >= MAX_POINTS:
            last_time, last_point = self._times[-1], self._points[-1]
            self.finish()
            self._times, self._points = [last_time], [last_point]
        self._times.append(frame.time)
        self._points.append(point)
        self._tip = tip
        self._live_track = sighting.live_track
        self._seen_until = frame.end

    def finish(self) -> Motion:
        """Ends the present piece of the path, and gives the sum of all."""
        if self._times:
            self._motion += measure_path(np.array(self._times), np.array(self._points))
        self._times = []
        self._points = []
        return self._motion


def measure_path(times: Array, points: Array) -> Motion:
    """Of Nx2 points at rising times."""
    seconds = float(times[-1] - times[0])
    count = round(seconds * RATE)
    if count < 1:
        return Motion()
    fine_times = np.linspace(times[0], times[-1], count * FINE + 1)
    fine = np.stack([np.interp(fine_times, times, axis) for axis in points.T], axis=1)
    steps = cv2.GaussianBlur(np.diff(fine, axis=0), (1, 0), 0, sigmaY=BLUR_S * RATE * FINE)
    lengths = np.hypot(*steps.reshape(count, FINE, 2).sum(axis=1).T)
    is_idle = lengths < IDLE_SPEED * seconds / count
    windows = np.array_split(np.arange(count), max(1, round(count / WINDOW)))
    judged = [
        lengths[each] for each in windows if len(each) >= MIN_WINDOW and not is_idle[each].all()
    ]
    return Motion(
        seconds,
        float(lengths.sum()),
        seconds * float(is_idle.mean()),
        float(sum(each.sum() for each in judged)),
        float(sum(each.sum() * spectral_arc_length(each) for each in judged)),
    )


def spectral_arc_length(speeds: Array) -> float:
    """SPARC (Balasubramanian et al. 2015): about -1.4 for one clean movement, lower if halting."""
    spectrum = np.abs(np.fft.rfft(speeds, SPECTRUM))
    spectrum /= spectrum[0]
    spectrum = spectrum[: np.flatnonzero(spectrum >= MIN_AMPLITUDE)[-1] + 1]
    return -float(np.hypot(1 / (len(spectrum) - 1), np.diff(spectrum)).sum())
