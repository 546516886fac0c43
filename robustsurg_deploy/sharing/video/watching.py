"""Find where and when a video shows text, though the detector can see only a few of its frames."""

import collections
import math

from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.sharing.text import TextFinder
from robustsurg_deploy.sharing.video.boxes import grown, is_same_place, joined, rescaled, shifted
from robustsurg_deploy.sharing.video.following import Cover, Follower
from robustsurg_deploy.sharing.video.insets import InsetWatch
from robustsurg_deploy.sharing.video.strokes import WORKING_SIDE, Glimpse, new_words
from robustsurg_deploy.support.arrays import Array, Image
from robustsurg_deploy.video.frame import Frame

SAMPLE_EVERY_S = 3.0  # the whole frame, at the working size
FINE_EVERY_S = 15.0  # the whole frame at its own size, for small print
FADE_S = 0.5  # what fades in is new only beside a frame this much earlier
MAX_GAP_S = 10.0  # between two sightings in one place, for it to stay covered
MAX_WORDS = 6  # with more new ones, the whole frame is searched
# The detector's time goes with the area, so larger text is shrunk to these heights.
WORD_HEIGHT, BOX_HEIGHT = 16, 40
AROUND_A_WORD = 20, 40  # down and across, in working pixels
AROUND_A_CAPTION = 60, 240


class TextWatch:
    """Give it a video's frames in order, and then ask for its `covers`, of text and of insets."""

    def __init__(self, threads: int | None = None) -> None:
        self._threads = threads
        self._covers: list[Cover] = []
        self._watch_insets = InsetWatch(self._covers)
        self._recent = collections.deque[Glimpse]()  # since before the last sample
        self._follower: Follower | None = None

    def __call__(self, frame: Frame) -> None:
        glimpse = Glimpse(frame)
        edges = glimpse.edges()
        self._frame = frame
        self._watch_insets(glimpse)
        if self._follower is None or not self._goes_on_with(glimpse):
            self._follower = self._start(glimpse, edges)
        follower = self._follower
        follower.step(glimpse)
        words = [word for word in self._new_words(glimpse, edges) if not follower.has(word)]
        if glimpse.time >= self._sampled_at + SAMPLE_EVERY_S or len(words) > MAX_WORDS:
            self._take(self._sample(frame, glimpse), glimpse)
        else:
            for word in words:
                if not follower.has(word):
                    self._take(self._caption_at(word, frame, glimpse), glimpse)
        self._recent.append(glimpse)
        while glimpse.time - self._recent[0].time > SAMPLE_EVERY_S:
            self._recent.popleft()

    def covers(self) -> list[Cover]:
        """In order of their start."""
        self._finish()
        return _merged(self._covers)

    def _goes_on_with(self, glimpse: Glimpse) -> bool:
        last = self._recent[-1]
        return last.frame_size == glimpse.frame_size and last.size == glimpse.size

    def _start(self, glimpse: Glimpse, edges: Array) -> Follower:
        self._finish()
        self._sampled_at = self._finely_sampled_at = -math.inf
        self._last_edges = self._old_edges = edges
        self._old_edges_at = glimpse.time
        return Follower(self._look, glimpse, self._covers)

    def _finish(self) -> None:
        if self._follower:
            self._follower.finish(self._recent[-1].time)
        self._follower = None
        self._recent.clear()

    def _new_words(self, glimpse: Glimpse, edges: Array) -> list[Box]:
        words = new_words(edges, self._last_edges)
        if glimpse.time >= self._old_edges_at + FADE_S:
            earlier = self._recent[-min(3, len(self._recent))]
            words += new_words(edges.clip(max=earlier.edges()), self._old_edges)
            self._old_edges = edges
            self._old_edges_at = glimpse.time
        self._last_edges = edges
        return words

    def _sample(self, frame: Frame, glimpse: Glimpse) -> list[Box]:
        self._sampled_at = glimpse.time
        if glimpse.time < self._finely_sampled_at + FINE_EVERY_S:
            return TextFinder(self._threads, WORKING_SIDE)(glimpse.pixels)
        self._finely_sampled_at = glimpse.time
        found = TextFinder(self._threads)(frame.pixels)
        return [rescaled(box, frame.size, glimpse.size) for box in found]

    def _caption_at(self, word: Box, frame: Frame, glimpse: Glimpse) -> list[Box]:
        """A small window says whether it is text, and only then a wide one finds the rest."""
        found: list[Box] = []
        zoom = WORD_HEIGHT / rescaled(word, glimpse.size, frame.size).size[0]
        for around in AROUND_A_WORD, AROUND_A_CAPTION:
            window = rescaled(grown(word, *around, glimpse.size), glimpse.size, frame.size)
            if not (boxes := self._find(frame.pixels, window, zoom)):
                break
            found = boxes + found
        return [rescaled(box, frame.size, glimpse.size) for box in found]

    def _look(self, glimpse: Glimpse, window: Box, height: int) -> list[Box]:
        """Earlier frames are kept only at the working size."""
        is_present = glimpse.time == self._frame.time
        pixels = self._frame.pixels if is_present and height < BOX_HEIGHT else glimpse.pixels
        size = pixels.shape[:2]
        zoom = BOX_HEIGHT / height * glimpse.size[0] / size[0]
        found = self._find(pixels, rescaled(window, glimpse.size, size), zoom)
        return [rescaled(box, size, glimpse.size) for box in found]

    def _find(self, pixels: Image, window: Box, zoom: float) -> list[Box]:
        side = math.ceil(min(1, zoom) * max(window.size))
        boxes = TextFinder(self._threads, side)(window.crop(pixels))
        return [shifted(box, window.top, window.left) for box in boxes]

    def _take(self, boxes: list[Box], glimpse: Glimpse) -> None:
        """Follow new text from here on, and back to where it began."""
        assert self._follower is not None
        backwards = Follower(self._look, glimpse, self._covers)
        backwards.add(glimpse, self._follower.add(glimpse, boxes))
        time = glimpse.time
        for earlier in reversed(self._recent):
            if not backwards.marks:
                break
            backwards.step(earlier)
            time = earlier.time
        backwards.finish(time)


def _merged(covers: list[Cover]) -> list[Cover]:
    """One cover for each place and stretch of time, which bridges what the detector missed."""
    done: list[Cover] = []
    growing: list[tuple[Box, Cover]] = []  # with its first box, so that it cannot creep
    for cover in sorted(covers):
        done += (each for _, each in growing if cover.start - each.end > MAX_GAP_S)
        growing = [(box, each) for box, each in growing if cover.start - each.end <= MAX_GAP_S]
        for place, (first_box, each) in enumerate(growing):
            if each.size == cover.size and is_same_place(first_box, cover.box):
                end = max(each.end, cover.end)
                growing[place] = first_box, each._replace(end=end, box=joined(each.box, cover.box))
                break
        else:
            growing.append((cover.box, cover))
    return sorted(done + [each for _, each in growing])
