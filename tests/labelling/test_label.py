import csv
import json

import cv2
import numpy as np
import pytest
from pycocotools.coco import COCO

from robustsurg_deploy.support.pictures import read_image
from robustsurg_deploy.video.phantom import Phantom
from robustsurg_deploy.video.reading.sampling import spread_frames
from robustsurg_deploy.video.reading.sources import open_source
from tests.helpers.clips import write_clip

SIZE = (240, 426)


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """In each, frames 0 to 3 are black, 4 to 7 blurred, and 8 to 15 good."""
    folder = tmp_path_factory.mktemp("Jane_Roe")
    for seed in 1, 2:
        good = [Phantom(seed, SIZE).draw(0.7 * n)[0] for n in range(12)]
        frames = (
            [0 * good[0]] * 4 + [cv2.GaussianBlur(each, (0, 0), 5) for each in good[8:]] + good[:8]
        )
        for frame in frames[4:]:
            cv2.putText(frame, "ROE", (2, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (255, 255, 255))
        write_clip(folder / f"roe{seed}.mp4", frames)
    return sorted(folder.iterdir())


@pytest.mark.parametrize("layout", ["coco", "cvat", "yolo"])
def test_good_frames_are_written_and_read_back_as_the_model_drew_them(
    cli, recordings, tmp_path, layout
):
    table = cli(
        "label", *recordings, "--frames", 4, "--format", layout, "-o", out := tmp_path / "out"
    ).stdout
    rows = list(csv.DictReader((out / "frames.csv").read_text().splitlines()))
    tags = [row["recording"] for row in rows]
    assert len(rows) == 4 and all(tags.count(tag) == 2 and tag in table for tag in tags)
    for row in rows:
        assert int(row["index"]) >= 8 and row["file"].endswith(
            f"_{40 * int(row['index']):09d}ms.jpg"
        )
        assert read_image(next(out.rglob(row["file"])))[:25, :35].max() < 30
    texts = [
        path.read_text()
        for path in out.rglob("*")
        if path.suffix in (".json", ".txt", ".yaml", ".csv")
    ]
    assert any("model-labelled" in text for text in texts)
    assert not any(
        "roe" in str(each).lower() for each in [*texts, *(p.name for p in out.rglob("*"))]
    )

    cli("eval", "--data", out, "--json", tmp_path / "scores.json")
    scores = json.loads((tmp_path / "scores.json").read_text())
    assert (
        scores["pixel_accuracy"] > 97
        and scores["videos"].keys() == set(tags)
        and not scores["left_out"]
    )
    if layout == "coco":
        document = COCO(out / "annotations/instances_default.json")
        for each in document.anns.values():
            assert document.annToMask(each).sum() == pytest.approx(each["area"], rel=0.1, abs=20)


def test_each_folder_of_frames_inside_a_folder_is_a_recording(cli, tmp_path):
    for seed in 1, 2:
        (folder := tmp_path / "frames" / f"case{seed}").mkdir(parents=True)
        for n in range(3):
            cv2.imwrite(folder / f"{n}.png", Phantom(seed, SIZE).draw(n)[0][..., ::-1])
    cli("label", tmp_path / "frames", "--frames", 2, "-o", tmp_path / "out")
    rows = csv.DictReader((tmp_path / "out/frames.csv").read_text().splitlines())
    assert len({row["recording"] for row in rows}) == 2


def test_a_folder_with_work_in_it_and_blank_recordings_are_refused(refusal, recordings, tmp_path):
    black = write_clip(tmp_path / "black.mp4", [np.zeros((*SIZE, 3), np.uint8)] * 3)
    assert "may hold corrections" in refusal("label", recordings[0], "-o", tmp_path)
    assert "blank or blurred" in refusal("label", black, "-o", tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["black.mp4"]


@pytest.mark.parametrize("name", ["long.mp4", "long.ts", "long.avi"])
def test_a_long_video_gives_key_frames_from_all_over_with_their_true_places(tmp_path, name):
    levels = [np.full((32, 32, 3), 20 + n // 10 * 2, np.uint8) for n in range(1000)]
    clip = write_clip(tmp_path / name, levels, options={"g": "20", "sc_threshold": "0"})
    everything = list(open_source(clip).frames())
    frames = list(spread_frames(open_source(clip), 10, least=5))
    assert [frame.index for frame in frames] == list(range(0, 1000, 100))
    for frame in frames:
        assert frame.time == everything[frame.index].time
        assert np.array_equal(frame.pixels, everything[frame.index].pixels)
