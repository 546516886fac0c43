"""Tie a report's page to its own overlay. A page on disk can load a script, but read no video."""

import hashlib
import json
import os
import secrets
from pathlib import Path
from urllib.parse import quote

from robustsurg_deploy.analysis.page import VideoLink
from robustsurg_deploy.outputs.records import Provenance
from robustsurg_deploy.support.files import replacing


def mark_of(provenance: Provenance) -> str:
    """The same for every run over the same frames. A feed's is new each time."""
    frames = provenance.input or secrets.token_hex(8), provenance.settings["span"]
    return hashlib.sha256(json.dumps(frames).encode()).hexdigest()[:16]


def mark_file(overlay: Path) -> Path:
    return overlay.with_name(f".{overlay.name}.mark.js")


def write_mark(overlay: Path, mark: str) -> None:
    """And the overlay's name, in a file named for the mark, so that the page need not hold it."""
    with replacing(overlay.with_name(f".{mark}.overlay.js")) as scratch:
        scratch.write_text(f'window.overlayName = "{_address(Path(overlay.name))}";\n', "utf-8")
    with replacing(mark_file(overlay)) as scratch:
        scratch.write_text(f'window.overlayMark = "{mark}";\n', "utf-8")


def video_link(report: Path, overlay: Path, mark: str, may_name_folder: bool) -> VideoLink:
    """The page looks in its own folder, in the one above, and where the overlay is now.

    A folder's name may be a patient's, so that last way names at most the overlay's own.
    """
    folders = [Path(), Path("..")]
    ours, theirs = report.resolve(), overlay.parent.resolve()
    if ours.is_relative_to(theirs.parent if may_name_folder else theirs):
        folders.insert(0, Path(os.path.relpath(theirs, ours)))
    return VideoLink(mark, tuple(map(_address, dict.fromkeys(folders))))


def _address(path: Path) -> str:
    return quote(os.fsencode(path.as_posix()))
