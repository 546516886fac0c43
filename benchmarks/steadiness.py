"""What smoothing does to flicker and to IoU, and how little borders change a mask."""

from pathlib import Path

import numpy as np

from benchmarks.common import Figures, validation_frames
from robustsurg_deploy import Segmenter
from robustsurg_deploy.evaluation import metrics
from robustsurg_deploy.support.pictures import open_picture

CLIPS = ("video17_01563", "video52_00160")
INSTRUMENTS = list(metrics.ENDOVIT_CLASSES).index("instruments")


def score_clips(segmenter: Segmenter, clips: list[Path], smooth: bool) -> Figures:
    flicker = []
    confusion = np.zeros((13, 14), np.int64)
    for clip in clips:
        results = segmenter.stream(clip.with_suffix(".mp4"), smooth=smooth)
        masks = np.array([result.mask for result in results])
        flicker.append(np.mean((masks[:-2] == masks[2:]) & (masks[1:-1] != masks[2:])))
        for path in clip.glob("*.png"):
            truth = np.asarray(open_picture(path))
            confusion += metrics.confusion_matrix(truth, masks[int(path.stem)], 13)
    merged = metrics.merge_as_endovit(confusion, segmenter.classes[:13])
    assert merged is not None
    return {
        "flicker_percent": round(100 * float(np.mean(flicker)), 3),
        "miou": round(float(metrics.mean_iou(confusion)), 2),
        "merged_miou": round(float(metrics.mean_iou(merged)), 2),
        "instruments_iou": round(float(metrics.class_metrics(merged)["iou"][INSTRUMENTS]), 2),
    }


def border_agreement(segmenter: Segmenter, data: Path) -> Figures:
    shares: dict[str, list[float]] = {"pillarboxed": [], "4:3": [], "cropped by 5%": []}
    for frame in validation_frames(data):
        mask = segmenter(frame).mask
        padded = segmenter(np.pad(frame, [(0, 0), (200, 200), (0, 0)])).mask
        shares["pillarboxed"].append(np.mean(padded[:, 200:-200] == mask))
        for name, part in ("4:3", np.s_[:, 107:747]), ("cropped by 5%", np.s_[24:-24, 43:-43]):
            shares[name].append(np.mean(segmenter(frame[part]).mask == mask[part]))
    return {name: round(100 * float(np.mean(each)), 1) for name, each in shares.items()}


def measure(data: Path) -> Figures:
    segmenter = Segmenter(backend="openvino")
    clips = [data / "videos" / name for name in CLIPS]
    return {
        "raw": score_clips(segmenter, clips, smooth=False),
        "smoothed": score_clips(segmenter, clips, smooth=True),
        "same_mask_percent": {
            "framing": border_agreement(segmenter, data),
            "no framing": border_agreement(Segmenter(backend="openvino", framing=False), data),
        },
    }
