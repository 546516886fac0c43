"""A hash of a run's data, so that the run is never resumed on other data."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from robustsurg_deploy.data.labels import LabelSet
from robustsurg_deploy.data.samples import Sample
from robustsurg_deploy.support.files import sha256_of


def fingerprint_of(files: Iterable[Path | None], meanings: object) -> str:
    """Of the files' contents in order, wherever they lie. `meanings` is JSON: what they label."""
    digest = hashlib.sha256(json.dumps(meanings).encode())
    for path in dict.fromkeys(filter(None, files)):
        digest.update(sha256_of(path).encode())
    return digest.hexdigest()


def fingerprint_of_frames(samples: Iterable[Sample], labels: LabelSet) -> str:
    files = (file for sample in samples for file in (sample.image, sample.mask))
    classes = labels.classes.items()
    meanings = [(name, each.values, each.includes, each.rest, each.role) for name, each in classes]
    return fingerprint_of(files, meanings)
