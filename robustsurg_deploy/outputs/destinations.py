"""Where outputs go, such that stopping part-way never loses a finished earlier one."""

import re
from pathlib import Path
from typing import NamedTuple

from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.files import remove_scratch_files

MARKER, PARTIAL = "PARTIAL.txt", "This output is partial"
UNFINISHED = "still being written, or stopped without notice"


class FolderPart(NamedTuple):
    """The part of a folder that one output owns. Outputs can part a folder."""

    name: str
    pattern: str  # of its files' names


class Destination:
    """An output file, or a part of a folder.

    Work goes straight to the path asked for, beside a marker that stays unless it completes.
    A folder's marker has a line for each unfinished part. If a finished output is there, work
    goes to NAME.partial.mp4 or to FOLDER/partial, and replaces it only at the end.
    """

    def __init__(self, path: Path, overwrite: bool, part: FolderPart | None = None) -> None:
        self.path, self._part = path, part
        self._label = f"{PARTIAL} ({part.name}):" if part else f"{PARTIAL}:"
        if path.exists() and not (path.is_dir() if part else path.is_file()):
            raise InputError(f"{path}: exists and is not a {'folder' if part else 'regular file'}")
        if self._files(path) and not overwrite:
            raise InputError(f"{path}: already exists; pass --overwrite to replace it")
        self.working = path
        if self._is_finished(path):
            partial = f"{path.stem}.partial{path.suffix}"
            self.working = path / "partial" if part else path.with_name(partial)
            if self._is_finished(self.working):
                raise InputError(f"{self.working}: is in the way of replacing {path}; move it")

    def _owns(self, name: str) -> bool:
        if self._part:
            return bool(re.fullmatch(self._part.pattern, name))
        return name in (self.path.name, self.working.name)

    def _files(self, path: Path) -> list[Path]:
        if not path.exists():
            return []
        return [file for file in path.iterdir() if self._owns(file.name)] if self._part else [path]

    def _marker(self, path: Path) -> Path:
        return path / MARKER if self._part else path.with_name(f"{path.name}.{MARKER}")

    def _marked(self, path: Path) -> tuple[list[str], list[str]]:
        """The marker's lines on this output, and its others."""
        marker = self._marker(path)
        lines = marker.read_text("utf-8", "replace").splitlines() if marker.exists() else []
        # Release 0.1.0 named no part, so its line is about whichever have files there.
        labels = (self._label, f"{PARTIAL}:") if self._files(path) else (self._label,)
        own = [line for line in lines if line.startswith(labels)]
        return own, [line for line in lines if line not in own]

    def _is_finished(self, path: Path) -> bool:
        return bool(self._files(path)) and not self._marked(path)[0]

    def begin(self) -> None:
        folder = self._marker(self.working).parent
        folder.mkdir(parents=True, exist_ok=True)
        remove_scratch_files(folder, self._owns)
        self.mark_partial(UNFINISHED)
        for file in self._files(self.working):
            file.unlink()

    def mark_partial(self, reason: str) -> None:
        self._mark([f"{self._label} {reason}"])

    def _mark(self, own: list[str]) -> None:
        marker = self._marker(self.working)
        if lines := self._marked(self.working)[1] + own:
            marker.write_text("".join(f"{line}\n" for line in lines), "utf-8", "replace")
        else:
            marker.unlink(missing_ok=True)

    def complete(self) -> None:
        if self.working != self.path and not self._part:
            self.working.replace(self.path)
        elif self.working != self.path:
            new = {file.name for file in self._files(self.working)}
            for name in new:
                (self.working / name).replace(self.path / name)
            for file in self._files(self.path):
                if file.name not in new:
                    file.unlink()
        self._mark([])
        if self.working != self.path and self.working.is_dir() and not any(self.working.iterdir()):
            self.working.rmdir()
