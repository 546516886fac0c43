"""Where outputs go, such that stopping part-way never loses a finished earlier one."""

import re
from pathlib import Path

from robustsurg_deploy.errors import InputError

MARKER = "PARTIAL.txt"
UNFINISHED = "still being written, or stopped without notice"


class Destination:
    """An output file, or a folder of which we own the files whose names match `owned`.

    Work goes straight to the path asked for, beside a marker that stays unless it completes.
    If a finished output is there, work goes to NAME.partial.mp4 or to FOLDER/partial, and
    replaces it only at the end.
    """

    def __init__(self, path: Path, overwrite: bool, owned: str | None = None) -> None:
        self.path, self._owned = path, owned
        if path.exists() and not (path.is_dir() if owned else path.is_file()):
            raise InputError(f"{path}: exists and is not a {'folder' if owned else 'regular file'}")
        if self._files(path) and not overwrite:
            raise InputError(f"{path}: already exists; pass --overwrite to replace it")
        self.working = path
        if self._files(path) and not self._marker(path).exists():
            partial = f"{path.stem}.partial{path.suffix}"
            self.working = path / "partial" if owned else path.with_name(partial)
            if self._files(self.working) and not self._marker(self.working).exists():
                raise InputError(f"{self.working}: is in the way of replacing {path}; move it")

    def _files(self, path: Path) -> list[Path]:
        if not path.exists():
            return []
        if self._owned is None:
            return [path]
        return [file for file in path.iterdir() if re.fullmatch(self._owned, file.name)]

    def _marker(self, path: Path) -> Path:
        if self._owned is None:
            return path.with_name(f"{path.name}.{MARKER}")
        return path / MARKER

    def begin(self) -> None:
        self._marker(self.working).parent.mkdir(parents=True, exist_ok=True)
        self.mark_partial(UNFINISHED)
        for file in self._files(self.working):
            file.unlink()

    def mark_partial(self, reason: str) -> None:
        self._marker(self.working).write_text(f"This output is partial: {reason}\n", "utf-8")

    def complete(self) -> None:
        if self.working != self.path and self._owned is None:
            self.working.replace(self.path)
        elif self.working != self.path:
            new = {file.name for file in self._files(self.working)}
            for name in new:
                (self.working / name).replace(self.path / name)
            for file in self._files(self.path):
                if file.name not in new:
                    file.unlink()
        self._marker(self.working).unlink(missing_ok=True)
        if self.working != self.path and self.working.is_dir() and not any(self.working.iterdir()):
            self.working.rmdir()
