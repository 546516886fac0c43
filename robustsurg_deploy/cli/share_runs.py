"""How `share` goes through its inputs, and what it says of each."""

from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

from robustsurg_deploy.jobs.archive import ModelChoice
from robustsurg_deploy.jobs.recordings import Contents, list_inputs
from robustsurg_deploy.jobs.sharing.folders import Folders
from robustsurg_deploy.jobs.sharing.request import Request
from robustsurg_deploy.jobs.sharing.run import Sharing
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.sharing.video.copying import Copier, NothingToKeepError
from robustsurg_deploy.support.console import print_status, print_table
from robustsurg_deploy.support.errors import InputError, RobustSurgError, SettingError, one_line
from robustsurg_deploy.video.reading.sources import address_of

CHECK = "The cleaning can miss things: check {} and watch the video before you pass it on"


def share_inputs(
    inputs: Sequence[str], folders: Folders, request: Request, choice: ModelChoice, overwrite: bool
) -> None:
    contents = _recordings_in(inputs, folders)
    segmenter = Segmenter(*astuple(choice))
    for kind in request.around:
        if kind not in segmenter.instrument_names:
            choices = ", ".join(segmenter.instrument_names) or "none"
            raise SettingError(f"--around {kind}: the kinds that this model names are: {choices}")
    sharing = Sharing(Copier(segmenter, request.treatment), request, folders, overwrite)
    with folders.locked():
        if len(contents.recordings) > 1:
            return _share_many(contents, sharing)
        for path, why in contents.left_out.items():
            print_status(f"warning: left out {path}: {why}")
        status, copies, sheet, note = sharing.share(contents.recordings[0])
    verb = "Wrote" if status == "done" else "Already finished:"
    print_status(f"{verb} {', '.join(map(str, copies))} ({note})")
    print_status(f"Do not pass on {folders.private}, which holds the key")
    print_status(CHECK.format(sheet))


def _recordings_in(inputs: Sequence[str], folders: Folders) -> Contents:
    if any(map(address_of, inputs)):
        raise InputError("only files and folders can be shared, since each is read twice")
    folders.refuse_originals([Path(each) for each in inputs])
    found = list_inputs(inputs, [folders.public])

    def is_ours(path: Path) -> bool:
        is_copy = not folders.is_one_file and path.is_relative_to(folders.public)
        is_private = path.is_relative_to(folders.private) and path.suffix in (".html", ".csv")
        return is_copy or is_private

    recordings = [path for path in found.recordings if not is_ours(path)]
    if not recordings:
        raise InputError(f"{inputs[0]}: has no recordings, only their copies")
    if folders.is_one_file and len(recordings) > 1:
        raise InputError(f"{folders.out}: with several recordings, -o names a folder")
    left_out = {path: why for path, why in found.left_out.items() if not is_ours(path)}
    return Contents(recordings, left_out)


def _share_many(contents: Contents, sharing: Sharing) -> None:
    rows = [(str(path), *_row(path, sharing)) for path in contents.recordings]
    statuses = [row[1] for row in rows]
    rows += ((str(path), "left out", "", why) for path, why in contents.left_out.items())
    folders = sharing.folders
    print_table(f"Copies in {folders.public}", ["recording", "status", "copies", "note"], rows)
    has_copies = "done" in statuses or "skipped" in statuses
    if has_copies:
        print_status(f"Do not pass on {folders.private}, which holds the key")
        print_status(CHECK.format("each review sheet there"))
    if failed := statuses.count("failed"):
        raise RobustSurgError(f"{failed} of {len(statuses)} recordings failed")
    if not has_copies:
        raise RobustSurgError("no recording has anything to keep")


def _row(recording: Path, sharing: Sharing) -> tuple[str, str, str]:
    """Never raises for a fault of one recording; Ctrl-C does pass through."""
    try:
        status, copies, _, note = sharing.share(recording)
    except Exception as error:
        failure = "no copy" if isinstance(error, NothingToKeepError) else "failed"
        return failure, "", one_line(error).removeprefix(f"{recording.name}: ")
    return status, ", ".join(copy.name for copy in copies), note
