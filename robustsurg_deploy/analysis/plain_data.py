"""A result as plain data, for JSON."""

from collections.abc import Sequence
from typing import Any

from robustsurg_deploy.analysis.areas import shares_and_confidence
from robustsurg_deploy.runtime.result import Result


def result_record(result: Result, classes: Sequence[str]) -> dict[str, Any]:
    shares, confidence = shares_and_confidence(result)
    return {
        "index": result.index,
        "time": round(result.time, 4),
        "height": result.source.size[0],
        "width": result.source.size[1],
        "box": list(result.box),
        "familiar": result.familiar,
        "view": result.view,
        "confidence": round(confidence, 4),
        "areas": dict(zip(classes, shares.round(4).tolist(), strict=True)),
        "instruments": [
            {
                "name": each.name,
                "name_confidence": round(each.name_confidence, 3),
                "confidence": round(each.confidence, 3),
                "track": each.track,
                "tip": [round(value, 1) for value in each.tip],
                "box": list(each.box),
            }
            for each in result.instruments
        ],
    }
