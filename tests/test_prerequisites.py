"""A missing prerequisite skips a test on a developer's machine, and fails it in CI."""

import pytest

from tests.helpers.prerequisites import require, require_program

SKIPPED = pytest.skip.Exception
FAILED = pytest.fail.Exception


def outcome_of(check, *arguments):
    """Catches a skip too, which would otherwise skip the test that looks for a failure."""
    try:
        check(*arguments)
    except (SKIPPED, FAILED) as outcome:
        return outcome
    return None


@pytest.mark.parametrize(("ci", "expected"), [("true", FAILED), ("1", FAILED), ("", SKIPPED)])
def test_what_is_missing_is_named(monkeypatch, tmp_path, ci, expected):
    monkeypatch.setenv("CI", ci)
    monkeypatch.setenv("PATH", str(tmp_path))
    outcome = outcome_of(require_program, "mediamtx")
    assert type(outcome) is expected
    assert "needs the mediamtx program" in outcome.msg


@pytest.mark.parametrize("ci", ["true", ""])
def test_what_is_present_lets_the_test_run(monkeypatch, ci):
    monkeypatch.setenv("CI", ci)
    assert outcome_of(require, True, "needs nothing") is None
