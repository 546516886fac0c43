"""What an archive calls a recording's outputs."""

import hashlib
import os
import re
from pathlib import Path

from robustsurg_deploy.support.text import printable

STEM_LIMIT = 60


def tag_of(recording: Path) -> str:
    """Of the full path, so it depends on no other file in this archive or a later one."""
    return hashlib.sha256(os.fsencode(recording)).hexdigest()[:8]


def output_name(recording: Path) -> str:
    if recording.is_dir():  # whose name may be a patient's
        return f"frames-{tag_of(recording)}"
    return f"{shortened_stem(recording)}-{tag_of(recording)}"


def shortened_stem(recording: Path) -> str:
    return printable(recording.stem).replace("\\", "_")[:STEM_LIMIT]


def is_output_name(name: str) -> bool:
    return re.fullmatch(r".*-[0-9a-f]{8}", name, re.DOTALL) is not None


def literal_name(recording: Path) -> str:
    """Earlier releases took some stems as they were, and those outputs keep their names."""
    return f"{recording.stem[:STEM_LIMIT]}-{tag_of(recording)}"
