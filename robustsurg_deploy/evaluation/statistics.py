"""Uncertainty and paired tests. The video is the unit, since its frames are near copies."""

import warnings
from typing import Any

import numpy as np

from robustsurg_deploy.evaluation import metrics
from robustsurg_deploy.support.arrays import Array

MIN_VIDEOS = 5
RESAMPLES = 2000


def _resampled_miou(by_video: Array) -> Array:
    """Pooled mIoU of each bootstrap draw of videos. Equal video counts get the same draws."""
    count = len(by_video)
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    return metrics.mean_iou(np.tensordot(draws, by_video.astype(float), axes=1))


def _central_95(values: Array) -> list[float]:
    return np.nanpercentile(values, [2.5, 97.5]).round(3).tolist()


def miou_interval(by_video: Array) -> list[float] | None:
    """A 95% bootstrap interval from one confusion matrix a video; None for too few videos."""
    return _central_95(_resampled_miou(by_video)) if len(by_video) >= MIN_VIDEOS else None


def paired_p_value(first: Array, second: Array, test: str = "ttest_rel") -> float | None:
    from scipy import stats

    with warnings.catch_warnings(action="ignore"):  # equal samples have no p-value
        p_value = getattr(stats, test)(second, first, nan_policy="omit").pvalue
    return None if np.isnan(p_value) else float(p_value)


def compare_videos(first: Array, second: Array) -> dict[str, Any]:
    """How the second model's matrices, one a video, differ from the first's."""
    if len(first) < MIN_VIDEOS:
        return dict.fromkeys(["interval", "video_t_test_p", "video_wilcoxon_p"])
    ious = metrics.mean_iou(first), metrics.mean_iou(second)
    return {
        "interval": _central_95(_resampled_miou(second) - _resampled_miou(first)),
        "video_t_test_p": paired_p_value(*ious),
        "video_wilcoxon_p": paired_p_value(*ious, "wilcoxon"),
    }
