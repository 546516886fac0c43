"""Look at a run's files, and disturb it at a chosen moment."""

import contextlib
import csv
import os
import shutil
from pathlib import Path
from unittest import mock

from robustsurg_deploy.runtime.session import Session
from tests.helpers.clips import numbered, write_clip


def small_clip(path, frames=3, first=0):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pictures = numbered(first + frames, 48, 64)[first:]
    return write_clip(Path(path), pictures, options={"preset": "ultrafast"})


def contents(*folders):
    """Each visible file's bytes, less the tables that every run of an archive writes."""
    files = (path for folder in folders for path in Path(folder).rglob("[!.]*") if path.is_file())
    return {path: path.read_bytes() for path in files if path.name != "summary.csv"}


def rows(folder, name="summary.csv"):
    return list(csv.DictReader(Path(folder, name).read_text("utf-8").splitlines()))


def statuses(folder):
    return [row["status"] for row in rows(folder)]


@contextlib.contextmanager
def before_frame(index, action):
    """Call `action` once, when a run has written the frames before this one."""
    take = Session.take
    waiting = [action]

    def disturbed(session, frame):
        if frame.index >= index and waiting:
            waiting.pop()()
        return take(session, frame)

    with mock.patch.object(Session, "take", disturbed):
        yield


@contextlib.contextmanager
def before_each_change(action):
    """Call `action` before each renaming or removal, which is how every step of a run ends."""
    busy = []

    def watched(original):
        def change(*arguments, **options):
            if not busy:
                busy.append(True)
                action()
                busy.clear()
            return original(*arguments, **options)

        return change

    with mock.patch.multiple(os, replace=watched(os.replace), unlink=watched(os.unlink)):
        yield


def restore(folder, copy):
    """A copy that was taken during a run is what a kill at that moment would have left."""
    shutil.rmtree(folder)
    shutil.copytree(copy, folder)
