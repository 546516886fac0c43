import threading
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robustsurg_deploy.runtime.pipeline import DEPTH, Worker, prefetched
from robustsurg_deploy.runtime.upsampling import upsample_argmax
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.video.phantom import Phantom
from tests.helpers.clips import numbered, write_clip


@given(st.integers(1, 300), st.integers(1, 300))
def test_any_frame_size_gets_a_mask_of_that_size(segmenter, height, width):
    frame = np.random.default_rng(height).integers(0, 255, (height, width, 3), np.uint8)
    result = segmenter(frame)
    assert result.mask.shape == result.confidence.shape == (height, width)
    assert result.mask.dtype == np.uint8 and result.mask.max() < len(segmenter.classes)
    assert 0 < result.confidence.min() <= result.confidence.max() <= 1 + 1e-6


@pytest.mark.parametrize(
    "frame",
    [np.zeros((8, 8)), np.zeros((8, 8, 3)), np.zeros((8, 8, 4), "B"), np.zeros((0, 8, 3), "B")],
)
def test_other_arrays_are_refused(segmenter, frame):
    with pytest.raises(InputError, match="HxWx3 uint8"):
        segmenter(frame)


def test_calls_keep_no_state_even_across_threads(segmenter):
    frames = [Phantom(size=(120, 214)).draw(time)[0][:, ::-1] for time in (0, 2)] * 6
    expected = [segmenter(frame.copy()).mask for frame in frames[:2]] * 6
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal([result.mask for result in pool.map(segmenter, frames)], expected)


@given(st.integers(0, 999), st.integers(2, 20), st.integers(2, 20), st.sampled_from([4, 6, 12]))
def test_boundary_upsampling_equals_a_full_resize(seed, height, width, factor):
    logits = np.random.default_rng(seed).normal(size=(2, height, width)).astype(np.float32)
    size = height * factor, width * factor
    expected = np.argmax([cv2.resize(plane, size[::-1]) for plane in logits], axis=0)
    assert (upsample_argmax(logits, size) == expected).mean() > 0.999


def test_boundary_upsampling_on_a_scene_with_junctions(segmenter):
    result = segmenter(Phantom().draw(0)[0])
    expected = np.argmax([cv2.resize(p, result.box.size[::-1]) for p in result.logits], axis=0)
    assert (result.box.crop(result.mask) == expected).mean() > 0.995


def test_leaving_a_stream_early_stops_its_thread(segmenter, tmp_path):
    results = segmenter.stream(write_clip(tmp_path / "a.mp4", numbered(30)))
    assert next(results).index == 0
    results.close()
    assert "decode" not in [thread.name for thread in threading.enumerate()]


def test_queues_are_bounded_and_errors_follow_their_items():
    made = []

    def produce():
        for number in range(50):
            made.append(number)
            yield number
        raise OSError("the end")

    seen = []
    with pytest.raises(OSError, match="the end"):
        for number in prefetched(produce()):
            threading.Event().wait(0.001)
            seen.append(number)
            assert len(made) - len(seen) <= DEPTH + 1
    assert seen == made


def test_a_workers_error_reaches_its_caller():
    worker = Worker(lambda number: 1 / number)
    with pytest.raises(ZeroDivisionError):
        for number in range(50):
            worker.put(number)
    with pytest.raises(ZeroDivisionError):
        worker.finish()
