"""Runs, other settings, kills, changed inputs and damage, in any order.

Each output is compared with what an undisturbed run writes, and never with its record.
"""

import contextlib
import itertools
import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from robustsurg_deploy.jobs.naming import output_name
from robustsurg_deploy.outputs.destinations import Destination
from robustsurg_deploy.outputs.places import MASKS, REPORT, Place
from tests.helpers.outputs import before_each_change, before_frame, restore, small_clip

RECORDING = Path("archive/op.mp4")
TAKES = (0, 1)
OPTIONS = ((), ("--end", "0.05"))
FLAGS = {"overlay": "-o", "masks": "--masks", "report": "--report"}
PARTS = {"overlay": None, "masks": MASKS, "report": REPORT}
LINK_TO_OVERLAY = re.compile(rb'data-mark=.*?>|"mark":.*?]', re.DOTALL)  # in the page, and in JSON
RUNS = {
    "kinds": st.sets(st.sampled_from(list(FLAGS)), min_size=1),
    "options": st.sampled_from(OPTIONS),
    "overwrite": st.booleans(),
    "as_archive": st.booleans(),
}


def place_of(kind):
    name = output_name(RECORDING.resolve())
    return Place(Path("out", f"{name}_overlay.mp4" if kind == "overlay" else name), PARTS[kind])


def read(file):
    """A report links to the overlay only if its run was asked for one."""
    return LINK_TO_OVERLAY.sub(b"", file.read_bytes())


def content_of(kind):
    return {name: read(file) for name, file in place_of(kind).files().items()}


def is_marked(kind):
    marker = place_of(kind).marker
    return marker.exists() and (kind == "overlay" or f"({kind})" in marker.read_text())


def arguments(kinds, options, overwrite, as_archive):
    """An archive and a single run write to the same places."""
    given = ["segment", "archive" if as_archive else RECORDING, *options]
    for kind in sorted(kinds):
        given += [FLAGS[kind], "out" if as_archive else place_of(kind).path]
    return [*given, "--overwrite"] if overwrite else given


def put_take(take):
    shutil.copy2(f"takes/{take}.mp4", RECORDING)


class History(RuleBasedStateMachine):
    def __init__(self, command, whole):
        super().__init__()
        self.command = command
        self.whole = whole  # each kind's files, by take and options
        self.unrecorded = set()  # kinds whose records were damaged
        self.options = {}  # of each kind's last successful run
        shutil.rmtree("out", ignore_errors=True)
        Path("out").mkdir()
        self.take = 0
        put_take(self.take)

    def version_of(self, kind):
        """The take and options whose whole output it is, if it is one."""
        content = content_of(kind)
        return next((key for key, whole in self.whole.items() if whole[kind] == content), None)

    def finished(self):
        versions = {kind: self.version_of(kind) for kind in FLAGS if not is_marked(kind)}
        return {kind: version for kind, version in versions.items() if version}

    @contextlib.contextmanager
    def checking(self, kinds, options, overwrite, as_archive):
        earlier = self.finished()
        contents = {kind: content_of(kind) for kind in FLAGS}
        yield
        for kind in FLAGS:
            assert self.version_of(kind) or is_marked(kind) or content_of(kind) == contents[kind]
            with Destination(place_of(kind).path, PARTS[kind]):
                pass  # as the next run would, this completes a swap that was cut short
        now = self.finished()
        for kind, version in earlier.items():
            if now.get(kind) == version:
                continue
            assert kind in kinds and now.get(kind) == (self.take, options)
            is_rerun = as_archive and version[1] == options
            assert overwrite or is_rerun or self.is_kept(kind, contents[kind])

    def is_kept(self, kind, content):
        """Without its record it cannot be told from damage, so it is set aside and redone."""
        there = [read(path) for path in Path("out").rglob("[!.]*") if path.is_file()]
        return kind in self.unrecorded and all(each in there for each in content.values())

    def rerun(self, kind):
        """As the archive was last finished, which must notice what has changed since."""
        self.run(kinds={kind}, options=self.options[kind], overwrite=False, as_archive=True)

    @initialize()
    def begin(self):
        self.run(kinds=set(FLAGS), options=(), overwrite=False, as_archive=True)

    @rule(**RUNS)
    def run(self, **asked):
        with self.checking(**asked):
            status = self.command(arguments(**asked))
        assert status == 0 or (status == 1 and not asked["overwrite"])
        if status == 0:
            wanted = dict.fromkeys(asked["kinds"], (self.take, asked["options"]))
            assert wanted.items() <= self.finished().items()
            self.unrecorded -= asked["kinds"]
            self.options |= dict.fromkeys(asked["kinds"], asked["options"])

    @rule(**RUNS)
    def run_and_stop(self, **asked):
        with self.checking(**asked), before_frame(1, lambda: signal.raise_signal(signal.SIGTERM)):
            status = self.command(arguments(**asked))
        assert status != 0 or asked["kinds"] <= self.finished().keys()

    @rule(**RUNS, step=st.sampled_from(range(60, 120)))
    def run_and_kill(self, step, **asked):
        """A run with fewer steps is killed at a half of `step`, or a quarter, and so on."""
        steps = itertools.count()
        moments = {step >> halvings for halvings in range(8)}

        def copy_at_that_step():
            if next(steps) in moments:
                shutil.rmtree("killed", ignore_errors=True)
                shutil.copytree("out", "killed")

        with self.checking(**asked):
            with before_each_change(copy_at_that_step):
                self.command(arguments(**asked))
            if Path("killed").exists():
                restore("out", "killed")
                shutil.rmtree("killed")

    @rule(then_rerun=st.sampled_from([*FLAGS, None]))
    def change_the_input(self, then_rerun):
        self.take = 1 - self.take
        put_take(self.take)
        if then_rerun:
            self.rerun(then_rerun)

    @rule(
        kind=st.sampled_from(list(FLAGS)),
        harm=st.sampled_from(["empty", "cut", "scramble", "delete", "empty its record"]),
        then_rerun=st.booleans(),
    )
    def damage(self, kind, harm, then_rerun):
        place = place_of(kind)
        files = [file for file in sorted(place.files().values()) if file.stat().st_size]
        if not files:
            return
        file = files[0]
        content = file.read_bytes()
        if harm == "empty its record":
            place.record_file.write_bytes(b"")
            self.unrecorded.add(kind)
        elif harm == "delete":
            file.unlink()
        else:
            harmed = {"empty": b"", "cut": content[:-9], "scramble": bytes(len(content))}
            file.write_bytes(harmed[harm])
            os.utime(file, (0, 0))
        if then_rerun:
            self.rerun(kind)


@pytest.mark.usefixtures("stand_in")
def test_nothing_finished_is_lost_and_success_means_whole(cli):
    def command(given):
        return cli(*given, status=None).exit_code

    RECORDING.parent.mkdir()
    whole = {}
    for take in TAKES:
        small_clip(f"takes/{take}.mp4", 3, first=10 * take)
        put_take(take)
        for options in OPTIONS:
            cli(*arguments(FLAGS, options, overwrite=True, as_archive=False))
            whole[take, options] = {kind: content_of(kind) for kind in FLAGS}

    machine = seed(0)(lambda: History(command, whole))
    # Shrinking a failure would take minutes, and a history is short as it is.
    short = settings(max_examples=20, stateful_step_count=12, phases=[Phase.generate])
    run_state_machine_as_test(machine, settings=short)
