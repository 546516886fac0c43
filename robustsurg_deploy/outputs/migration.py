"""Give records to the outputs of releases 0.1.0 and 0.2.0. Nothing else reads what those kept.

They marked an unfinished output with PARTIAL.txt alone. An archive had `finished/NAME.json` for
each finished recording, in the first of its folders.
"""

import contextlib
import json
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import av

from robustsurg_deploy.outputs.fingerprint import files_of
from robustsurg_deploy.outputs.markers import PARTIAL, edit_marker, is_marked, line_start
from robustsurg_deploy.outputs.places import MARKER, MASKS, PARTS, REPORT, STAGING_FOLDER, Place
from robustsurg_deploy.outputs.records import Provenance, Record, State, Tally
from robustsurg_deploy.video.reading.file_source import open_container

FINISHED_FOLDER = "finished"
TAGGED = r".*-(?P<tag>[0-9a-f]{8})"
TAGGED_VIDEO = rf"{TAGGED}_(overlay|masks)(\.partial)?\.(mp4|mkv)(\.{re.escape(MARKER)})?"
SUMMARY_HEADER = b"input,status,frames,unfamiliar,seconds,name,note"
DAMAGE = (ValueError, LookupError, TypeError, AttributeError)


class Found(NamedTuple):
    model: str
    settings: dict[str, Any]
    tally: Tally
    is_input_unchanged: bool


def adopt_marked(place: Place) -> None:
    """An output with a marker and no record is partial."""
    if place.record_file.exists() or not place.marker.exists():
        return
    if place.part:
        edit_marker(place, lambda lines: _naming_parts(place.path, lines))
    if is_marked(place):
        place.save(Record(state=State.PARTIAL))


def _naming_parts(folder: Path, lines: list[str]) -> list[str]:
    """Release 0.1.0 named no part, so its line is about whichever have files there."""
    places = [Place(folder, part) for part in PARTS]
    unrecorded = [each for each in places if each.files() and not each.record_file.exists()]
    named = []
    for line in lines:
        cause = line.removeprefix(f"{PARTIAL}:")
        named += [line] if cause == line else [line_start(each) + cause for each in unrecorded]
    return named


def adopt_summary(place: Place) -> None:
    if not place.record_file.exists() and _is_summary(place.path):
        place.save(Record(state=State.FINISHED, files=place.measure()))


def _is_summary(path: Path) -> bool:
    with contextlib.suppress(OSError), path.open("rb") as file:
        return file.read(len(SUMMARY_HEADER)) == SUMMARY_HEADER
    return False


def finished_notes(folders: Iterable[Path], name: str) -> list[Path]:
    """A recording's `finished/NAME.json` in any of an archive's folders, the newest first."""
    notes = {folder / FINISHED_FOLDER / f"{name}.json" for folder in folders}
    return sorted(filter(Path.exists, notes), key=lambda note: -note.stat().st_mtime)


def adopt_finished(
    place: Place, notes: Sequence[Path], recording: Path, fingerprint: str | None
) -> None:
    """Record an archive's output as what it was finished with. `fingerprint` is the present one."""
    if place.record_file.exists() or not place.files():
        return
    try:
        found = _from_notes(place, notes, recording) or _from_report(place, recording)
    except DAMAGE:
        place.save(Record(state=State.UNKNOWN))
        return
    if found is None:
        return
    provenance = Provenance(
        input=fingerprint if found.is_input_unchanged else None,
        model=found.model,
        settings=found.settings,
    )
    files = place.measure() if _has_every_frame(place, found.tally.frames) else {}
    place.save(Record(state=State.FINISHED, provenance=provenance, tally=found.tally, files=files))


def _from_notes(place: Place, notes: Sequence[Path], recording: Path) -> Found | None:
    contents = {note: json.loads(note.read_bytes()) for note in notes}
    by_path = [note for note in notes if str(place.path) in contents[note]["outputs"]]
    # The folder may have been moved since. A Windows path splits at either slash.
    by_name = [
        note
        for note in notes
        if place.path.name in (PureWindowsPath(path).name for path in contents[note]["outputs"])
    ]
    note = next(iter(by_path + by_name), None)
    if note is None:
        return None
    content = contents[note]
    row = content["row"]
    tally = Tally(
        frames=row["frames"],
        unfamiliar=row["unfamiliar"],
        seconds=row["seconds"],
        notes=(row["note"],) if row["note"] else (),
    )
    stat = recording.stat()
    is_unchanged = content["input"] == {"bytes": stat.st_size, "modified": stat.st_mtime}
    if recording.is_dir():  # whose own time says nothing of its pictures
        is_unchanged &= _is_older(recording, note)
    settings = content["recipe"]
    model = settings.pop("model")
    return Found(model, settings, tally, is_unchanged)


def _from_report(place: Place, recording: Path) -> Found | None:
    """A report says itself how it was made, which serves if its note is in another folder."""
    path = place.path / "summary.json"
    if place.part is not REPORT or not path.exists():
        return None
    summary = json.loads(path.read_bytes())
    if summary["partial"]:
        return None
    tally = Tally(frames=summary["frames"], unfamiliar=summary["unfamiliar_frames"])
    return Found(summary["model"]["sha256"], summary["settings"], tally, _is_older(recording, path))


def _is_older(recording: Path, witness: Path) -> bool:
    newest = max(path.stat().st_mtime for path in [recording, *files_of(recording)])
    return newest <= witness.stat().st_mtime


def _has_every_frame(place: Place, frames: int) -> bool:
    """Those releases kept no sizes, so the frames are counted."""
    files = place.files()
    try:
        if place.part is MASKS:
            masks = [file for file in files.values() if file.suffix == ".png"]
            return sum(file.stat().st_size > 0 for file in masks) == frames
        if place.part is REPORT:
            summary = json.loads(files["summary.json"].read_bytes())
            rows = files["frames.csv"].read_bytes().count(b"\n") - 1
            has_page = b"</html>" in files["report.html"].read_bytes()
            return has_page and rows == summary["frames"] == frames
        with open_container(place.path) as container:
            packets = container.demux(video=0)
            return sum(packet.size > 0 and not packet.is_corrupt for packet in packets) == frames
    except (*DAMAGE, av.FFmpegError):
        return False


def noted_tags(folders: Iterable[Path]) -> set[str]:
    """The tags of the recordings that were finished into these folders."""
    notes = (note for folder in folders for note in folder.glob(f"{FINISHED_FOLDER}/*.json"))
    matches = (re.fullmatch(TAGGED, note.stem) for note in notes)
    return {match["tag"] for match in matches if match}


def tagged_names(folder: Path, names: Collection[str], tags: Collection[str]) -> set[str]:
    """Those of a folder's files that an archive's run wrote for recordings with these tags."""

    def has_known_tag(pattern: str, name: str) -> bool:
        match = re.fullmatch(pattern, name, re.DOTALL)
        return match is not None and match["tag"] in tags

    written = {name for name in names if has_known_tag(TAGGED_VIDEO, name)}
    owner = folder.parent if folder.name == STAGING_FOLDER else folder
    if has_known_tag(TAGGED, owner.name):
        written |= {MARKER, *filter(MASKS.owns, names), *filter(REPORT.owns, names)}
    if folder.name == FINISHED_FOLDER:
        written |= {name for name in names if has_known_tag(rf"{TAGGED}\.json", name)}
    if "summary.csv" in names and _is_summary(folder / "summary.csv"):
        written.add("summary.csv")
    return written
