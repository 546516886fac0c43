import numpy as np

from robustsurg_deploy.sharing.video.hits import Hits
from robustsurg_deploy.video.reading.sources import open_source
from robustsurg_deploy.video.span import Span


def test_a_hit_is_a_kinds_stay_with_its_padding(segmenter, real_data, tmp_path):
    clip = real_data / "clips" / "video26.mp4"
    labels = np.genfromtxt(clip.with_suffix(".csv"), delimiter=",", names=True)
    assert labels["hook"][:4].all() and not labels["clipper"][:4].any()
    hits = Hits(segmenter, tmp_path)
    for frame in open_source(clip, Span(1, 3, fps=10)).frames():
        hits.add(frame)
    (hit,) = hits.spans(["hook"], 0.5, Span(end=3.2))
    assert 0.5 <= hit.start < 1 and hit.end == 3.2
    assert not hits.spans(["clipper"], 0.5, Span())
    assert not hits.spans(["hook"], 0.5, Span(4))
