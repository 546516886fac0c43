import json

import av
import numpy as np
import PIL.Image
import pytest

from robustsurg_deploy import read_masks
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.video.phantom import Phantom
from tests.helpers.clips import write_clip

STAMPS = [0, 40, 130, 150, 400, 440]


@pytest.fixture
def clip(tmp_path):
    phantom = Phantom(size=(120, 214))
    return write_clip(tmp_path / "a.mp4", [phantom.draw(n)[0] for n in range(6)], stamps=STAMPS)


@pytest.mark.parametrize("name", ["masks", "masks.mkv"])
def test_masks_come_back_exactly_with_their_places_and_names(cli, segmenter, clip, tmp_path, name):
    cli("segment", clip, "--masks", tmp_path / name, "--start", "0.1")
    stored, results = list(read_masks(tmp_path / name)), list(segmenter.stream(clip, start=0.1))
    assert [(each.index, each.time) for each in stored] == [
        (n, STAMPS[n] / 1000) for n in range(2, 6)
    ]
    assert np.array_equal([each.mask for each in stored], [each.mask for each in results])
    assert list(stored[0].classes) == segmenter.classes


def test_other_programs_can_read_the_video_and_the_table(cli, clip, tmp_path):
    cli("segment", clip, "--masks", tmp_path / "m.mkv")
    with av.open(tmp_path / "m.mkv") as container:
        frames, table = list(container.decode()), json.loads(container.metadata["MASK_CLASSES"])
    assert [round(1000 * frame.time) for frame in frames] == STAMPS
    assert np.array_equal(
        frames[0].to_ndarray(format="gray"), next(read_masks(tmp_path / "m.mkv")).mask
    )
    assert {"id": 9, "name": "hook", "role": "instrument"}.items() <= table["classes"][9].items()


def test_each_mask_keeps_its_own_size(cli, tmp_path):
    for index, width in enumerate([65, 128]):
        PIL.Image.new("RGB", (width, 47), "salmon").save(tmp_path / f"{index}.png")
    cli("segment", tmp_path, "--masks", tmp_path / "out/m.mkv")
    assert [each.mask.shape for each in read_masks(tmp_path / "out/m.mkv")] == [(47, 65), (47, 128)]


def test_other_files_are_refused(refusal, clip, tmp_path):
    assert ".mkv" in refusal("segment", clip, "--masks", tmp_path / "m.mp4")
    for path, cause in (clip, "not a video of masks"), (tmp_path, "no masks"):
        with pytest.raises(InputError, match=cause):
            list(read_masks(path))
