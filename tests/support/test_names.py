"""Whatever a file is called, and wherever links lead, a command ends and prints plain text."""

import io
import os
import sys

from robustsurg_deploy.cli.common import guarded
from robustsurg_deploy.support.console import print_result, print_table
from robustsurg_deploy.support.files import as_cell, find_files


def test_control_codes_in_a_name_do_not_reach_the_terminal(refusal, capsys):
    name = "a\x1b]0;title\x07\x9b2J\u202e.mp4"
    escaped = r"a\x1b]0;title\x07\x9b2J\u202e.mp4"
    assert escaped in refusal("segment", name)
    print_table(name, [name], [[name]])
    print_result(f"{name}\n{name}")
    assert capsys.readouterr().out.count(escaped) == 5
    assert as_cell(name) == escaped


def test_a_latin_1_name_keeps_its_letters():
    assert as_cell(os.fsdecode(b"M\xfcller.mp4")) == "Müller.mp4"


def test_a_table_survives_an_encoding_that_lacks_its_letters(monkeypatch):
    redirected = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr(sys, "stdout", redirected)
    monkeypatch.setattr("robustsurg_deploy.cli.common.interrupt_on_signals", lambda: None)
    long_folder = "folder/" * 60
    guarded(lambda: print_table("Table", ["recording"], [[f"{long_folder}Łódź é.mp4"]]))()
    assert long_folder + r"\u0141ód\u017a é.mp4" in redirected.buffer.getvalue().decode("cp1252")


def test_links_upward_are_not_followed_and_links_in_a_ring_end(tmp_path):
    root = tmp_path / "root"
    for name in "abc":
        (root / name).mkdir(parents=True)
        (root / name / "up").symlink_to(root)
        (root / name / "higher").symlink_to(tmp_path)
    (root / "a/1.png").touch()
    (tmp_path / "outside.png").touch()
    assert find_files(root, frozenset({".png"}), recursive=True) == [root / "a/1.png"]
    for name, other in "ab", "ac", "ba", "bc", "ca", "cb":
        (root / name / other).symlink_to(root / other)
    found = find_files(root, frozenset({".png"}), recursive=True)
    assert {path.resolve() for path in found} == {root / "a/1.png"} and len(found) <= 3
