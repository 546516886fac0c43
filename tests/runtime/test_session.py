import pickle
import runpy
import sys
import threading

import numpy as np
import psutil
import pytest

from robustsurg_deploy import Segmenter
from robustsurg_deploy.jobs.job import run_job
from robustsurg_deploy.jobs.plan import Outputs
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.video.frame import YuvFrame
from robustsurg_deploy.video.phantom import Phantom, PhantomSource
from robustsurg_deploy.video.reading.sources import open_source
from tests.helpers.clips import write_clip
from tests.helpers.paths import ROOT


@pytest.fixture(scope="module")
def pictures():
    phantom = Phantom(size=(120, 214))
    return [phantom.draw(index / 25)[0] for index in range(8)]


@pytest.fixture
def clip(pictures, tmp_path):
    return write_clip(tmp_path / "a.mp4", pictures)


def test_a_session_gives_what_a_stream_gives(segmenter, clip):
    streamed, session = list(segmenter.stream(clip)), segmenter.session()
    for expected in streamed:
        result = session(expected.frame, time=expected.time)
        assert (result.index, result.time, result.box) == (
            expected.index,
            expected.time,
            expected.box,
        )
        assert np.array_equal(result.mask, expected.mask)
    assert not np.array_equal(result.logits, segmenter(result.frame).logits)


def test_sessions_do_not_disturb_each_other(segmenter, pictures):
    alone = [result.mask for result in segmenter.stream(pictures)]
    first, second = segmenter.session(), segmenter.session()
    for picture, expected in zip(pictures, alone, strict=True):
        second(picture[::-1, 30:])
        assert np.array_equal(first(picture).mask, expected)


def test_a_clock_that_goes_back_forgets_the_past(segmenter, pictures):
    session = segmenter.session()
    session(pictures[0], time=100)
    assert np.array_equal(session(pictures[1], time=0).logits, segmenter(pictures[1]).logits)
    with pytest.raises(InputError, match="number of seconds"):
        session(pictures[0], time=float("nan"))


def test_arrays_are_read_on_the_callers_thread_and_may_share_a_buffer(segmenter, pictures):
    def camera(buffer):
        for picture in pictures:
            assert threading.current_thread() is caller
            buffer[:] = picture
            yield buffer

    caller = threading.current_thread()
    results = list(segmenter.stream(camera(pictures[0].copy()), start=0.08, fps=12.5))
    assert [result.index for result in results] == [2, 4, 6]
    assert all(np.array_equal(each.frame, pictures[each.index]) for each in results)


def test_a_result_of_high_definition_video_can_be_pickled(segmenter, tmp_path):
    clip = write_clip(tmp_path / "hd.mp4", [Phantom(size=(720, 1280)).draw(0)[0]])
    (result,) = segmenter.stream(clip)
    assert isinstance(result.source, YuvFrame)
    copy = pickle.loads(pickle.dumps(result))
    assert np.array_equal(copy.frame, result.frame) and np.array_equal(copy.mask, result.mask)
    assert copy.instruments == result.instruments != []
    assert np.array_equal(copy.instruments[0].mask, result.instruments[0].mask)


def test_a_part_is_taken_of_a_source_that_is_already_open(segmenter):
    results = segmenter.stream(PhantomSource(), start=0.08, end=0.2)
    assert [result.index for result in results] == [2, 3, 4]


@pytest.mark.parametrize("backend", ["openvino", "onnxruntime"])
def test_with_one_thread_no_other_does_any_work(backend, clip, tmp_path, monkeypatch):
    monkeypatch.setattr("robustsurg_deploy.support.cores.usable_cores", lambda: 8)
    monkeypatch.setattr("cv2.setNumThreads", (limits := []).append)
    pytest.importorskip(backend)
    segmenter, before = Segmenter(backend=backend, threads=1), psutil.Process().num_threads()
    counts = []
    outputs = Outputs(tmp_path / "o.mp4", tmp_path / "m.mkv", tmp_path / "report")
    source = open_source(clip, cores=segmenter.cores)
    run_job(
        segmenter,
        source,
        outputs,
        on_result=lambda _: counts.append(psutil.Process().num_threads()),
    )
    assert limits == [1] and max(counts) <= before


def test_the_capture_example_runs(clip, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["own_loop.py", str(clip)])
    runpy.run_path(str(ROOT / "apps/examples/own_loop.py"))
    assert len(capsys.readouterr().out.splitlines()) == 8
