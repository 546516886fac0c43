"""Make a report again with a person's corrections. No model runs, and no video is read."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from robustsurg_deploy.analysis.corrections import Correction
from robustsurg_deploy.analysis.first_pass import StoredObservations
from robustsurg_deploy.analysis.page import Report
from robustsurg_deploy.analysis.second_pass import SecondPass
from robustsurg_deploy.outputs.destinations import Destination
from robustsurg_deploy.outputs.places import REPORT, Place
from robustsurg_deploy.outputs.records import Record, State
from robustsurg_deploy.outputs.report_files import (
    FRAMES_FILE,
    RUN_FILE,
    StoredRun,
    write_summary_and_page,
)
from robustsurg_deploy.outputs.swapping import keep_changed_files
from robustsurg_deploy.support.errors import InputError, OutputError

FIRST_PASS = (FRAMES_FILE, RUN_FILE)


def report_destination(folder: Path) -> Destination:
    """Enter it to lock the report. Files that were edited by hand are always kept as copies."""
    if not Place(folder, REPORT).files():
        raise OutputError(folder, "holds no report")
    return Destination(folder, REPORT)


class CorrectedReport:
    """Making one checks everything and writes nothing. The destination must be locked.

    The corrections take the place of all earlier ones.
    """

    def __init__(self, destination: Destination, corrections: Sequence[Correction]) -> None:
        folder = destination.path
        self._destination = destination
        self._record = _record_of_first_pass(destination.place)
        self._run = StoredRun.read(folder)
        frames = StoredObservations(folder / FRAMES_FILE)
        try:
            self._second_pass = SecondPass(frames, self._run.description, corrections)
        except InputError as error:
            raise InputError(f"{folder}: {error}") from None

    @property
    def overlay_folders(self) -> list[Path]:
        """Where its page looks for the overlay."""
        folder = self._destination.path.resolve()
        return [(folder / unquote(each)).resolve() for each in self._run.video.folders]

    def write(self) -> Report:
        try:
            if self._record.state is State.FINISHED:
                return self._replace_finished()
            return self._rewrite_partial()
        except OSError as error:
            raise self._destination.explain(error) from None

    def _replace_finished(self) -> Report:
        destination = self._destination
        destination.reserve()
        destination.begin(self._record.provenance)
        for name in FIRST_PASS:
            shutil.copy2(destination.path / name, destination.working)
        report = self._write_into(destination.working)
        destination.complete(self._record.tally)
        return report

    def _rewrite_partial(self) -> Report:
        """In place, since it is marked and stays so, and its first pass is not touched."""
        place = self._destination.place
        self._destination.kept = keep_changed_files(place, self._record)
        report = self._write_into(place.path)
        place.save(self._record.changed(files=place.measure()))
        return report

    def _write_into(self, folder: Path) -> Report:
        return write_summary_and_page(folder, self._run, self._second_pass.write_tables(folder))


def _record_of_first_pass(place: Place) -> Record:
    files = place.files()
    record = place.record()
    if not all(name in files for name in FIRST_PASS):
        cause = "has no first pass, since its run was killed or is an earlier release's"
    elif record is None or record.files is None:
        cause = f"lacks a whole record, {place.record_file.name}"
    elif not all(
        name in record.files and record.files[name].matches(files[name]) for name in FIRST_PASS
    ):
        cause = "has a first pass that was changed after its run"
    else:
        return record
    raise OutputError(place.path, f"{cause}; segment the recording again, and then correct it")
