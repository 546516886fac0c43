"""The review and its downloads show the second pass."""

import re
from dataclasses import replace
from unittest import mock

from fastapi.testclient import TestClient

from robustsurg_deploy import OverlayStyle
from robustsurg_deploy.analysis.corrections import Correction
from robustsurg_deploy.apps.downloads import OVERLAY, PAGE
from robustsurg_deploy.apps.history import standing
from robustsurg_deploy.apps.playback import Playback
from robustsurg_deploy.apps.server import create_app
from robustsurg_deploy.drawing import captions, overlay
from robustsurg_deploy.runtime.instruments.instrument import Instruments
from robustsurg_deploy.runtime.session import Session
from robustsurg_deploy.video.phantom import Phantom
from robustsurg_deploy.video.reading.sources import open_source
from tests.helpers.clips import write_clip
from tests.helpers.outputs import rows
from tests.helpers.waiting import eventually


def test_every_frame_has_the_tables_names_and_numbers(segmenter, tmp_path, monkeypatch):
    follow = Session._follow

    def follow_badly(session, prediction):
        """It loses its tracks half-way, and names them wrongly."""
        result = follow(session, prediction)
        detections = [
            replace(each, track=each.track + 10 + 10 * (result.index > 2), name="scissors")
            for each in result.instruments.detections
        ]
        instruments = Instruments(detections, result.instruments.instance_map)
        return replace(result, instruments=instruments)

    monkeypatch.setattr(Session, "_follow", follow_badly)
    clip = write_clip(tmp_path / "op.mp4", [Phantom(size=(240, 426)).draw(0)[0]] * 6)
    playback = Playback(segmenter, open_source(clip), OverlayStyle(), tmp_path / "visit")
    eventually(lambda: playback.state != "playing")
    final = {(int(row["track"]), row["name"]) for row in rows(tmp_path / "visit", "tracks.csv")}
    assert {track for track, _ in final} == {1, 2}
    for result in map(playback.review.result, (4, *range(6))):
        assert {(each.track, each.name) for each in result.instruments} == final
    page = playback.downloads.prepare(PAGE, OverlayStyle()).path.result().read_text("utf-8")
    labels = {f"{name} {track}" for track, name in final}
    assert set(re.findall(r'<b style="[^"]*">(.*?)</b>', page)) == labels and "scissors" not in page
    with mock.patch.object(captions, "render", wraps=captions.render) as render:
        playback.downloads.prepare(OVERLAY, OverlayStyle(legend=False)).path.result()
    assert {text for call in render.call_args_list for text, _ in call.args[0]} == labels

    playback.correct(Correction(1, "drop"))
    with mock.patch.object(captions, "render", wraps=captions.render) as render:
        playback.downloads.prepare(OVERLAY, OverlayStyle(legend=False)).path.result()
    drawn = {text for call in render.call_args_list for text, _ in call.args[0]}
    assert drawn == {label for label in labels if label.endswith("2")}


def test_a_partial_run_is_corrected_and_stays_partial(segmenter, tmp_path):
    frames = [Phantom(size=(240, 426)).draw(0)[0]] * 16
    clip = write_clip(tmp_path / "op.mkv", frames, options={"g": "1"})
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    playback = Playback(segmenter, open_source(clip), OverlayStyle(), tmp_path / "visit")
    eventually(lambda: playback.state != "playing")
    playback.correct(Correction(1, "rename", "clipper"))
    table = playback.downloads.prepare("tracks.csv", OverlayStyle()).path.result()
    assert rows(table.parent, table.name)[0]["name"] == "clipper"
    assert playback.downloads.saved_as(table.name).endswith("-PARTIAL-tracks.csv")


def test_later_corrections_build_on_earlier_ones():
    merges = [Correction(3, "merge", 2), Correction(2, "rename", "hook"), Correction(2, "merge", 1)]
    assert set(standing(merges)) == {Correction(3, "merge", 1), Correction(2, "merge", 1)}
    dropped = standing([*merges, Correction(1, "drop")])
    assert set(dropped) == {Correction(track, "drop") for track in (1, 2, 3)}


def test_trails_are_drawn_without_names(segmenter, tmp_path):
    frames = [Phantom(size=(240, 426)).draw(3 * index)[0] for index in range(8)]
    with TestClient(create_app(segmenter)) as client:
        video = "/visit/{token}/{page}/video".format(**client.post("/visit").json())
        clip = write_clip(tmp_path / "op.mp4", frames)
        client.post(f"{video}/upload?name=op.mp4", content=clip.read_bytes())
        eventually(lambda: client.get(f"{video}/outcome").json()["state"] == "finished")
        query = {
            "run": client.get(f"{video}/outcome").json()["run"],
            "classes": ",".join(map(str, range(30))),
            "labels": False,
            "position": 7,
        }
        with mock.patch.object(overlay, "draw_markers") as draw_markers:
            client.get(f"{video}/review", params=query | {"trails": True})
    _, instruments, names, trails, _ = draw_markers.call_args.args
    assert instruments and trails and not names
