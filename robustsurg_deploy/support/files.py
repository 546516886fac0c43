"""Reading and writing the small files that every stage shares."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.text import printable


def natural_key(path: Path) -> list[tuple[int, str]]:
    """Sort key that puts frame_2 before Frame_10."""
    parts = re.split(r"(\d+)", path.as_posix().casefold())
    return [(int(part), "") if part.isdecimal() else (-1, part) for part in parts]


def walk(
    folder: Path, on_error: Callable[[OSError], object] | None = None
) -> Iterator[tuple[Path, list[str], list[str]]]:
    """`os.walk` without hidden folders. It follows a link once, and never to a folder above."""
    root = folder.resolve()
    followed: set[Path] = set()
    for parent, folders, names in os.walk(folder, onerror=on_error, followlinks=True):
        here = Path(parent).resolve()
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for link in [here / name for name in folders if (here / name).is_symlink()]:
            target = link.resolve()
            if link in followed or here.is_relative_to(target) or root.is_relative_to(target):
                folders.remove(link.name)
            followed.add(link)
        yield Path(parent), folders, names


def find_files(folder: Path, suffixes: frozenset[str], recursive: bool = False) -> list[Path]:
    """Files with one of the suffixes in any letter case, in natural order, less hidden ones."""
    found: list[Path] = []
    for parent, folders, names in walk(folder):
        if not recursive:
            folders.clear()
        paths = (parent / name for name in names if not name.startswith("."))
        found += (path for path in paths if path.suffix.lower() in suffixes)
    return sorted(found, key=natural_key)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block succeeds."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder, expected a file name")
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.stem}.{os.getpid()}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def remove_scratch_files(folder: Path, is_ours: Callable[[str], object]) -> None:
    """Those that `replacing` made for such names in a process that has since been killed."""
    for path in folder.glob(".*"):
        match = re.fullmatch(r"\.(.+)\.(\d{1,9})(\.\w+)", path.name)
        if match and is_ours(match[1] + match[3]) and not psutil.pid_exists(int(match[2])):
            path.unlink(missing_ok=True)


def cache_folder() -> Path:
    """Where we keep what is slow to make and safe to delete."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "robustsurg"
    return Path(os.environ.get("ROBUSTSURG_CACHE") or default)


def write_json(path: Path, content: object) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n", "utf-8")


def as_cell(value: object) -> object:
    """Keep text from being a spreadsheet's formula, or a terminal's command."""
    if not isinstance(value, str):
        return value
    return printable(f"'{value}" if _is_formula(value) else value)


def from_cell(cell: str) -> str:
    """Text without the quote that `as_cell` put before it."""
    return cell[1:] if cell.startswith("'") and _is_formula(cell[1:]) else cell


def _is_formula(text: str) -> bool:
    return text.lstrip().startswith(("=", "+", "-", "@"))


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
