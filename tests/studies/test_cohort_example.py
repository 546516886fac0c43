"""The worked example, from an archive to its files, and its statistics on simulated patients."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest
from scipy import stats

from apps.examples import cohort_study
from apps.examples.cohort_study import by_group, by_patient, comparable
from robustsurg_deploy import RobustSurgError, read_reports


@pytest.fixture
def sheet(reports):
    """As Excel saves "CSV UTF-8" in much of Europe."""
    recordings = read_reports(reports).recordings.sort_values("frames")["recording"]
    cases = ["P1;$A_$", "P1;$A_$", "=P2;$A_$", "P3;B", "P4;B", "P4;Excluded"]
    lines = ["Recording;Patient;Group", *map(";".join, zip(recordings, cases, strict=True)), ";;"]
    Path("cases.csv").write_text("\n".join(lines), "utf-8-sig", newline="\r\n")
    return Path("cases.csv")


@pytest.fixture
def run(sheet, monkeypatch):
    def run_example(*options):
        monkeypatch.setattr(sys, "argv", ["", "reports", str(sheet), "study", *options])
        runpy.run_path(cohort_study.__file__, run_name="__main__")

    return run_example


@pytest.fixture
def cases(reports, sheet):
    return read_reports(reports).with_cases(sheet)[:5]


def test_an_archive_and_a_sheet_become_rates_a_figure_and_methods(run, cases):
    run()
    patients = pd.read_csv("study/patients.csv")
    assert patients["patient"].tolist() == ["P1", "'=P2", "P3", "P4"]
    # Two entries a recording, in 0.2 + 0.4, 0.6, 0.8 and 1 seconds.
    assert patients["rate"].tolist() == pytest.approx([400, 200, 150, 120])
    first, second = pd.read_csv("study/groups.csv").itertuples()
    t_of_one_degree = 12.7062
    assert (first.rate, first.low) == pytest.approx((300, 0))
    assert first.high == pytest.approx(300 + 100 * t_of_one_degree, rel=1e-5)
    assert (second.patients, second.rate, second.difference) == pytest.approx((2, 135, -165))
    assert second.difference_low < 0 < second.difference_high and second.p > 0.05
    assert np.asarray(PIL.Image.open("study/rates.png")).std() > 10
    methods = Path("study/methods.txt").read_text("utf-8")
    assert cases["model_sha256"][0] in methods and '"smooth": true' in methods
    assert "left out by the case sheet: 1" in methods
    assert not any(name in methods for name in ("Müller", "P1"))
    with pytest.raises(SystemExit, match=r"error: .*exists"):
        run()


def test_a_refusal_is_one_line_and_writes_nothing(run, reports):
    with pytest.raises(SystemExit, match="error: 'hook_mean_speed' has no rate; choose from"):
        run("--measure", "hook_mean_speed")
    next(reports.glob("007-*/summary.json")).unlink()
    with pytest.raises(SystemExit, match="error: '007' is damaged"):
        run()
    assert not Path("study").exists()


def test_recordings_that_were_not_measured_alike_are_refused(cases):
    settings = cases["settings"][0]
    mixtures = [
        ("model_sha256", "other", "model_sha256 is other for '007'"),
        ("software", "0.9", "software is 0.9 for '007'"),
        ("settings", settings.replace('"smooth": true', '"smooth": false'), "smooth is False"),
        ("settings", settings.replace('"fps": null', '"fps": 25'), "span.fps is 25"),
        ("frames_a_second", 30, "'007' has 30"),
        ("usable_seconds", np.nan, "without usable time"),
        ("status", "partial", "'007' is partial"),
        ("tag", cases["tag"][1], "007 and NA are the same footage"),
        ("group", "B", "patient 'P1' is in B and"),
    ]
    for column, value, complaint in mixtures:
        changed = cases.copy()
        changed.loc[0, column] = value
        with pytest.raises(RobustSurgError, match=complaint):
            comparable(changed, "entries")
    cases.loc[0, "settings"] = settings.replace("0.35", "0.9")  # the overlay's opacity
    assert cases["settings"][0] != settings and len(comparable(cases, "entries")) == 5


def test_a_recording_without_the_measure_adds_no_minutes_and_is_counted(cases):
    cases.loc[0, "entries"] = pd.NA
    used = comparable(cases, "entries")
    assert by_patient(used, "entries")["rate"][0] == pytest.approx(2 / 0.4 * 60)
    assert "1 left out for too little usable" in cohort_study.methods(cases, used, "entries")
    cases["entries"] = pd.NA
    with pytest.raises(RobustSurgError, match="no recording has entries"):
        comparable(cases, "entries")


def simulated_clips(random, patients=16):
    """Two groups that do not differ. Patients do, around a mean of 3 entries a minute."""
    patient = np.repeat(np.arange(patients), random.integers(2, 11, patients))
    own_rate = random.gamma(8, 3 / 8, patients)[patient]
    seconds = random.uniform(120, 600, len(patient))
    entries = random.poisson(own_rate * seconds / 60)
    columns = {"patient": patient, "usable_seconds": seconds, "entries": entries}
    return pd.DataFrame(columns | {"group": np.where(patient % 2, "B", "A")})


def test_chance_differences_are_as_rare_as_p_says_only_when_pooled_by_patient():
    random = np.random.default_rng(0)
    by_patients, by_clips, covered = [], [], []
    for _ in range(300):
        clips = simulated_clips(random)
        groups = by_group(by_patient(clips, "entries"))
        by_patients.append(groups["p"][1] < 0.05)
        covered.extend((groups["low"] < 3) & (groups["high"] > 3))
        rates = (clips["entries"] / clips["usable_seconds"]).to_numpy()
        is_a = (clips["group"] == "A").to_numpy()
        by_clips.append(stats.ttest_ind(rates[is_a], rates[~is_a]).pvalue < 0.05)
    assert 0.02 < np.mean(by_patients) < 0.08
    assert 0.92 < np.mean(covered) < 0.98
    assert np.mean(by_clips) > 0.25


def test_cutting_a_recording_into_clips_changes_nothing():
    clips = simulated_clips(np.random.default_rng(1))
    whole = clips.groupby(["patient", "group"], as_index=False).sum()
    pooled = (by_group(by_patient(each, "entries")) for each in (clips, whole))
    pd.testing.assert_frame_equal(*pooled)


@pytest.mark.parametrize("rates", [[1.0, 2.0], [0.0, 0.0, 0.0, 0.0]])
def test_one_patient_or_no_spread_gives_no_interval(rates):
    patients = pd.DataFrame({"group": ["A", "B"] * (len(rates) // 2), "rate": rates})
    groups = by_group(patients)
    assert groups[["low", "high", "difference_low", "p"]].isna().all(axis=None)
    cohort_study.figure_of(patients, groups, "entries").draw_without_rendering()
