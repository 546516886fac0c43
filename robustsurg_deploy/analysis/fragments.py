"""The unbroken pieces of a session's tracks, each summed up in a few numbers.

Places are complex numbers, x + iy, in widths of the scope's picture.
"""

import cmath
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from robustsurg_deploy.analysis.first_pass import Observation, Sighting
from robustsurg_deploy.analysis.usable import Usable
from robustsurg_deploy.description.vocabulary import SPECIMEN_BAG
from robustsurg_deploy.runtime.instruments.naming import Namer
from robustsurg_deploy.support.arrays import Array

MAX_BLINK_S = 1.0  # unseen for no longer, an instrument has not left
POSE_S = 0.4  # how much of a fragment's start, or of its end, says where it was then
SAME_PORT = 0.2  # between the bases of two parts of one instrument, such as its open jaws
SAME_SHAFT = math.radians(35)
IN_LINE = 0.08  # from a shaft's axis, for a part of it that does not reach the rim


class Pose(NamedTuple):
    base: complex
    tip: complex
    tip_depth: float
    at_rim: float  # from 0 to 1

    @classmethod
    def of(cls, sighting: Sighting, frame: Observation) -> "Pose":
        base = frame.in_widths(sighting.base)
        return cls(base, frame.in_widths(sighting.tip), sighting.tip_depth, sighting.at_rim)

    def towards(self, other: "Pose", share: float) -> "Pose":
        return Pose._make(a + share * (b - a) for a, b in zip(self, other, strict=True))

    @property
    def shaft(self) -> complex:
        return self.tip - self.base

    def turn_to(self, other: "Pose") -> float:
        return abs(cmath.phase(other.shaft * self.shaft.conjugate()))

    def distance_from_axis(self, place: complex) -> float:
        return abs(((place - self.base) * self.shaft.conjugate()).imag) / (abs(self.shaft) + 1e-9)


class Moment(NamedTuple):
    time: float
    frame: int  # its index


@dataclass(eq=False, slots=True, kw_only=True)
class Fragment:
    live_track: int
    start: Moment
    end: Moment  # when its last frame ends
    usable_before: float  # the usable seconds of the recording before its start
    usable_until: float = 0  # and before its end
    first_pose: Pose
    last_pose: Pose
    evidence: Array
    seconds: float = 0  # in which it was seen
    touches_rim: bool = False
    is_bag: bool = False  # if that is its likeliest kind
    # By how many seconds it lay apart from each other one, less those in which they lay as one.
    apart: dict["Fragment", float] = field(default_factory=lambda: defaultdict(float))

    def add(self, pose: Pose, evidence: Array, frame: Observation) -> None:
        self.seconds += frame.seconds
        share = frame.seconds / max(self.seconds, 1e-9)
        if self.seconds <= POSE_S:
            self.first_pose = self.first_pose.towards(pose, share)
        recent = min(1, max(share, 2 * frame.seconds / POSE_S))
        self.last_pose = self.last_pose.towards(pose, recent)
        self.end = Moment(frame.end, frame.index)
        self.evidence = self.evidence + evidence
        self.touches_rim |= bool(pose.at_rim)


def find_fragments(frames: Iterable[Observation], usable: Usable, namer: Namer) -> list[Fragment]:
    """In the order in which they start."""
    fragments = []
    latest: dict[int, Fragment] = {}
    usable_seconds = 0.0
    for frame in filter(usable.__contains__, frames):
        present = []
        for sighting in frame.sightings:
            pose = Pose.of(sighting, frame)
            evidence = namer.evidence(sighting.kind_scores, frame.seconds)
            fragment = latest.get(sighting.live_track)
            if fragment is None or frame.time - fragment.end.time > MAX_BLINK_S:
                now = Moment(frame.time, frame.index)
                fragment = Fragment(
                    live_track=sighting.live_track,
                    start=now,
                    end=now,
                    usable_before=usable_seconds,
                    first_pose=pose,
                    last_pose=pose,
                    evidence=0 * evidence,
                )
                latest[sighting.live_track] = fragment
                fragments.append(fragment)
            fragment.add(pose, evidence, frame)
            fragment.usable_until = usable_seconds + frame.seconds
            present.append((fragment, pose))
        usable_seconds += frame.seconds
        for (one, its_pose), (other, pose) in itertools.permutations(present, 2):
            one.apart[other] += -frame.seconds if _lie_as_one(its_pose, pose) else frame.seconds
    for fragment in fragments:
        fragment.is_bag = namer.kinds[fragment.evidence.argmax()] == SPECIMEN_BAG
    return fragments


def _lie_as_one(first: Pose, second: Pose) -> bool:
    """Whether two sightings in a frame may be two jaws, or a shaft and its cut-off head."""
    shorter, longer = sorted((first, second), key=lambda pose: abs(pose.shaft))
    if first.at_rim and second.at_rim:
        return abs(first.base - second.base) < SAME_PORT and first.turn_to(second) < SAME_SHAFT
    middle = (shorter.base + shorter.tip) / 2
    return longer.distance_from_axis(middle) < IN_LINE
