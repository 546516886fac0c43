"""One recording to its finished copies. A rerun skips it, and replaces nothing unasked."""

import functools
import sys
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from robustsurg_deploy.jobs.sharing.folders import Folders
from robustsurg_deploy.jobs.sharing.request import Request, open_for_survey, survey_clips
from robustsurg_deploy.outputs.fingerprint import fingerprint
from robustsurg_deploy.outputs.records import (
    Provenance,
    Record,
    State,
    Tally,
    Written,
    write_record,
)
from robustsurg_deploy.sharing.video.copying import CHANGED, Copier, NothingToKeepError
from robustsurg_deploy.sharing.video.sheet import ClipSheet, sheet_page
from robustsurg_deploy.sharing.video.survey import Survey
from robustsurg_deploy.support.console import progress_bar
from robustsurg_deploy.support.errors import InputError, OutputError
from robustsurg_deploy.support.files import remove_scratch_files, replacing, sha256_of
from robustsurg_deploy.support.scratch import staging_folder
from robustsurg_deploy.video.frame import Frame
from robustsurg_deploy.video.span import Span

EXISTS = "already exists; pass --overwrite to replace it"


class Shared(NamedTuple):
    status: Literal["done", "skipped"]
    copies: list[Path]
    sheet: Path
    note: str


@dataclass(frozen=True)
class Sharing:
    """The caller holds the lock of `folders`."""

    copier: Copier
    request: Request
    folders: Folders
    overwrite: bool = False

    @functools.cached_property
    def _model_hash(self) -> str:
        return sha256_of(self.copier.segmenter.model_path)

    def share(self, recording: Path) -> Shared:
        folders = self.folders
        content = fingerprint([recording])
        name = folders.name_for(content)
        wanted = Provenance(
            input=content, model=self._model_hash, settings=self.request.as_stored()
        )
        earlier = folders.record(name)
        if earlier and self._is_finished(earlier, wanted, name):
            return self._outcome("skipped", name, earlier, recording)
        if folders.is_one_file:
            self._refuse_to_replace([folders.copy(name, 1 if self.request.around else None)])
            self._refuse_input([folders.out], recording)
        else:
            self._refuse_other_copies(earlier, wanted)
        return self._outcome("done", name, self._write(recording, name, wanted), recording)

    def _is_finished(self, record: Record, wanted: Provenance, name: str) -> bool:
        if self.overwrite or self.folders.is_one_file or record.state is not State.FINISHED:
            return False
        has_sheet = not record.files or self.folders.sheet(name).exists()
        is_whole = len(self._intact(record)) == len(record.files or {})
        return record.provenance == wanted and has_sheet and is_whole

    def _intact(self, record: Record | None) -> set[Path]:
        """Its copies that are there as they were written."""
        files = record.files if record and record.files else {}
        paths = {self.folders.public / Path(name).name: each for name, each in files.items()}
        return {path for path, each in paths.items() if path.is_file() and each.matches(path)}

    def _refuse_other_copies(self, earlier: Record | None, wanted: Provenance) -> None:
        if self.overwrite or earlier is None:
            return
        intact = self._intact(earlier)
        for path in (self.folders.public / name for name in earlier.files or {}):
            if path.exists() and path not in intact:
                raise OutputError(path, "was changed since it was written; pass --overwrite")
            if path.exists() and earlier.provenance != wanted:
                raise OutputError(path, "was made with another model or settings; pass --overwrite")

    def _refuse_to_replace(self, paths: Iterable[Path]) -> None:
        for path in paths:
            if path.is_dir() or (path.exists() and not self.overwrite):
                raise OutputError(path, "is a folder" if path.is_dir() else EXISTS)

    def _refuse_input(self, paths: Iterable[Path], recording: Path) -> None:
        for path in paths:
            if path.exists() and recording.exists() and path.samefile(recording):
                raise InputError(f"{path}: is the input; choose another output")

    def _write(self, recording: Path, name: str, provenance: Provenance) -> Record:
        folders = self.folders
        record = Record(state=State.FINISHED, provenance=provenance, files={})
        earlier = self._intact(folders.record(name))
        source = open_for_survey(recording, self.request, self.copier.judge.cores)
        try:
            with _progress(f"Checking {source.name}", source.frame_count) as advance:
                survey, clips = survey_clips(source, self.request, self.copier, advance)
        except NothingToKeepError as error:
            if not (folders.is_one_file or earlier):
                tally = Tally(notes=(str(error).removeprefix(f"{source.name}: "),))
                write_record(folders.record_file(name), record.changed(tally=tally))
            raise
        numbers = range(1, len(clips) + 1) if self.request.around else [None]
        copies = [folders.copy(name, number) for number in numbers]
        self._refuse_input(copies, recording)
        with staging_folder(folders.public) as staging:
            staged = {copy: staging / f"{n}{copy.suffix}" for n, copy in enumerate(copies)}
            with _progress("Writing", sum(map(len, clips))) as advance:
                sheets = [
                    self._write_clip(recording, survey, clip, copy.name, staged[copy], advance)
                    for clip, copy in zip(clips, copies, strict=True)
                ]
            if fingerprint([recording]) != provenance.input:
                raise InputError(f"{source.name}: {CHANGED}")
            self._refuse_to_replace(copy for copy in copies if copy not in earlier)
            files = {copy.name: Written.of(staged[copy]) for copy in copies}
            record = record.changed(files=files, tally=_tally(sheets, source.omissions.notes))
            # A copy gets its name only once it can be traced and reviewed.
            folders.add_to_key(list(files), recording)
            remove_scratch_files(folders.private, lambda _: True)
            with replacing(folders.sheet(name)) as scratch:
                scratch.write_text(sheet_page(sheets), "utf-8", "replace")
            for path in earlier:
                if self.overwrite and path not in copies and not path.samefile(recording):
                    path.unlink()
            write_record(folders.record_file(name), record)
            for copy in copies:
                staged[copy].replace(copy)
        return record

    def _write_clip(
        self,
        recording: Path,
        survey: Survey,
        clip: range,
        name: str,
        path: Path,
        advance: Callable[[int], None],
    ) -> ClipSheet:
        sheet = ClipSheet(name, survey, clip, self.request.treatment)

        def on_frame(position: int, frame: Frame, cleaned: Frame) -> None:
            sheet.offer(position, frame, cleaned)
            advance(1)

        span = Span(max(0, float(survey.starts[clip[0]])))
        source = self.request.open(recording, span, self.copier.judge.cores)
        self.copier.write(source.frames(), survey, clip, path, source.rate, on_frame)
        return sheet

    def _outcome(
        self, status: Literal["done", "skipped"], name: str, record: Record, recording: Path
    ) -> Shared:
        note = "; ".join(record.tally.notes)
        if not record.files:
            raise NothingToKeepError(f"{recording.name}: {note}")
        self.folders.add_to_key(list(record.files), recording)
        copies = [self.folders.public / each for each in record.files]
        return Shared(status, copies, self.folders.sheet(name), note)


def _progress(title: str, frames: int | None) -> AbstractContextManager[Callable[[int], None]]:
    """Not in a log, which would get two finished bars for each recording."""
    return progress_bar(title, "frames", frames, shown=sys.stderr.isatty())


def _tally(sheets: list[ClipSheet], notes: list[str]) -> Tally:
    kept = sum(sheet.seconds_kept for sheet in sheets)
    seconds = sum(sheet.seconds for sheet in sheets)
    return Tally(length=round(kept, 3), notes=(f"kept {kept:.1f} of {seconds:.1f} s", *notes))
