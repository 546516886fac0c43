"""The review and its downloads show the second pass."""

import re
from dataclasses import replace
from unittest import mock

from robustsurg_deploy import OverlayStyle
from robustsurg_deploy.apps.downloads import OVERLAY, PAGE
from robustsurg_deploy.apps.playback import Playback
from robustsurg_deploy.drawing import captions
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
    for result in playback.review.result(4), *playback.review.results():
        assert {(each.track, each.name) for each in result.instruments} == final
    page = playback.downloads.prepare(PAGE, OverlayStyle()).path.result().read_text("utf-8")
    labels = {f"{name} {track}" for track, name in final}
    assert set(re.findall(r'<b style="[^"]*">(.*?)</b>', page)) == labels and "scissors" not in page
    with mock.patch.object(captions, "render", wraps=captions.render) as render:
        playback.downloads.prepare(OVERLAY, OverlayStyle(legend=False)).path.result()
    assert {text for call in render.call_args_list for text, _ in call.args[0]} == labels
