"""Compare groups of patients: python cohort_study.py REPORTS CASES.csv NEW_FOLDER

The patient is the unit. Clips of one patient resemble each other, so counting each as a case of
its own would make every interval too narrow. docs/cohort.md explains the steps.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

from robustsurg_deploy import RobustSurgError, read_reports

try:
    import pandas as pd
    from matplotlib.figure import Figure
    from scipy import stats
except ModuleNotFoundError as missing:
    sys.exit(f'error: needs {missing.name}: run pip install ".[pandas,plots]" in the clone')

EXCLUDED = "excluded"  # the group, in the case sheet, of a recording to leave out
# Only what adds up over time has a rate. A mean speed, for one, does not.
ADDITIVE = ("entries", "path_length", "seconds_in_view", "_instruments")
WITHOUT_EFFECT = ("style", "keep_audio")  # settings that change no measure
MAX_RATE_RATIO = 1.05  # paths get shorter as the frame rate falls


def comparable(cases: pd.DataFrame, measure: str) -> pd.DataFrame:
    """The recordings that have the measure. Refuses those that were not all measured alike."""
    choices = [column for column in cases if column.endswith(ADDITIVE)]
    if measure not in choices:
        raise RobustSurgError(f"'{measure}' has no rate; choose from {', '.join(choices)}")
    for row in cases.itertuples():
        if row.status != "finished":
            advice = f"run it again, or give it the group '{EXCLUDED}'"
            raise RobustSurgError(f"'{row.recording}' is {row.status} ({row.note}); {advice}")
        if pd.isna(row.usable_seconds):
            raise RobustSurgError(f"'{row.recording}' has a report without usable time; redo it")
    for copies in cases.groupby("tag")["recording"].unique():
        if len(copies) > 1:
            raise RobustSurgError(f"{' and '.join(copies)} are the same footage")
    for patient, groups in cases.groupby("patient")["group"].unique().items():
        if len(groups) > 1:
            raise RobustSurgError(f"patient '{patient}' is in {' and '.join(groups)}")
    measured = cases[cases[measure].notna()]
    if measured.empty:
        raise RobustSurgError(f"no recording has {measure}; see the warnings in the reports")
    refuse_mixtures(cases[cases["usable_seconds"] > 0])
    return measured


def refuse_mixtures(cases: pd.DataFrame) -> None:
    cases = cases.set_index("recording")
    settings = pd.json_normalize([shaping(each) for each in cases["settings"]])
    made_with = cases[["model_sha256", "software"]].join(settings.set_axis(cases.index))
    for name, values in made_with.map(str).items():
        if len(kinds := values.drop_duplicates()) > 1:
            pair = " and ".join(f"{value} for '{each}'" for each, value in kinds[:2].items())
            raise RobustSurgError(f"{name} is {pair}; make all the reports the same way")
    rates = cases["frames_a_second"]
    if rates.max() > MAX_RATE_RATIO * rates.min():
        raise RobustSurgError(
            f"'{rates.idxmin()}' has {rates.min():g} frames a second and '{rates.idxmax()}' has "
            f"{rates.max():g}; make all the reports with one --fps that each reaches"
        )


def shaping(settings: str) -> dict[str, Any]:
    return {key: value for key, value in json.loads(settings).items() if key not in WITHOUT_EFFECT}


def by_patient(recordings: pd.DataFrame, measure: str) -> pd.DataFrame:
    """A patient's total over their usable minutes, however those were cut into clips."""
    patients = recordings.groupby(["group", "patient"], sort=False, as_index=False).agg(
        recordings=(measure, "size"), total=(measure, "sum"), seconds=("usable_seconds", "sum")
    )
    patients["usable_minutes"] = patients.pop("seconds") / 60
    return patients.assign(rate=patients["total"].astype(float) / patients["usable_minutes"])


def by_group(patients: pd.DataFrame) -> pd.DataFrame:
    """Each patient counts once. Every group after the first is compared with the first."""
    rates = {name: each.to_numpy() for name, each in patients.groupby("group", sort=False)["rate"]}
    first, *_ = rates.values()
    rows = []
    for name, own in rates.items():
        row = {"group": name, "patients": len(own), "rate": own.mean()}
        if varies(own):
            low, high = stats.ttest_1samp(own, 0).confidence_interval()
            row |= {"low": max(low, 0), "high": high}
        if own is not first:
            row["difference"] = own.mean() - first.mean()
            if min(len(own), len(first)) > 1 and (varies(own) or varies(first)):
                welch = stats.ttest_ind(own, first, equal_var=False)
                low, high = welch.confidence_interval()
                row |= {"difference_low": low, "difference_high": high, "p": welch.pvalue}
        rows.append(row)
    differences = ["difference", "difference_low", "difference_high", "p"]
    return pd.DataFrame(rows, columns=["group", "patients", "rate", "low", "high", *differences])


def varies(rates: np.ndarray) -> bool:
    """Without any spread, an interval would have no width."""
    return not np.allclose(rates, rates[0])


def figure_of(patients: pd.DataFrame, groups: pd.DataFrame, measure: str) -> Figure:
    figure = Figure((max(4.5, 1.7 * len(groups)), 4), layout="constrained")
    axes = figure.subplots()
    for place, group in enumerate(groups.itertuples()):
        rates = patients.loc[patients["group"] == group.group, "rate"]
        across = place - np.linspace(0.05, 0.25, len(rates))
        (dots,) = axes.plot(across, rates, "o", color="tab:blue", alpha=0.6, clip_on=False)
        reach = [[group.rate - group.low], [group.high - group.rate]]
        mean = axes.errorbar(place + 0.12, group.rate, reach, fmt="sk", capsize=4, clip_on=False)
    names = [f"{each.group}\n(n = {each.patients})" for each in groups.itertuples()]
    axes.set_xticks(range(len(groups)), names, parse_math=False)
    axes.set_ylabel(f"{measure.replace('_', ' ')} per usable minute", parse_math=False)
    axes.set(xlim=(-0.6, len(groups) - 0.4), ylim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    dots.set_label("One patient")
    mean.set_label("Mean, with 95% interval")
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def methods(cases: pd.DataFrame, used: pd.DataFrame, measure: str) -> str:
    """What a reader needs to do it again. It names no recording and no patient."""
    first = used.iloc[0]
    lines = [
        f"Software: {first['software']}",
        f"Model: {first['model']}, SHA-256 {first['model_sha256']}",
        f"Engine: {'; '.join(used['backend'].unique())}",
        f"Settings: {json.dumps(shaping(first['settings']))}",
        f"Frames a second: {used['frames_a_second'].median():.3g}",
        f"Recordings with corrected tracks: {(used['corrections'] > 0).sum()}",
    ]
    for group, listed in cases.groupby("group", sort=False):
        own = used[used["group"] == group]
        if is_excluded(group):
            lines.append(f"Recordings left out by the case sheet: {len(listed)}")
        else:
            lines.append(
                f"Group '{group}': {own['patient'].nunique()} of {listed['patient'].nunique()} "
                f"patients and {len(own)} of {len(listed)} recordings, with "
                f"{own['usable_seconds'].sum() / 60:.1f} usable minutes; "
                f"{len(listed) - len(own)} left out for too little usable footage"
            )
    lines.append(
        f"Analysis: each patient's rate is the sum of {measure} over their recordings, divided by "
        "the sum of the usable minutes. A group's rate is the mean of its patients' rates, with a "
        "95% t interval that is cut off at 0. Each group is compared with the first by Welch's "
        "t-test on those rates, with no adjustment for several comparisons."
    )
    return "\n".join(lines) + "\n"


def is_excluded(group: str) -> bool:
    return group.casefold() == EXCLUDED


def save(table: pd.DataFrame, path: Path) -> None:
    """With a quote before any text that a spreadsheet would run as a formula."""
    guarded = table.replace(r"^(?=[-=+@])", "'", regex=True)
    guarded.to_csv(path, index=False, encoding="utf-8-sig")


def study(reports: Path, sheet: Path, out: Path, measure: str) -> None:
    cases = read_reports(reports).with_cases(sheet)
    used = comparable(cases[~cases["group"].map(is_excluded)], measure)
    patients = by_patient(used, measure)
    groups = by_group(patients)
    out.mkdir(parents=True)  # which refuses to replace earlier results
    save(patients, out / "patients.csv")
    save(groups, out / "groups.csv")
    figure_of(patients, groups, measure).savefig(out / "rates.png", dpi=200)
    text = methods(cases, used, measure)
    (out / "methods.txt").write_text(text, "utf-8")
    print(groups.to_string(index=False, na_rep="", float_format="{:.3g}".format), text, sep="\n\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path, help="the folder that --report wrote")
    parser.add_argument("sheet", type=Path, help="a CSV file of recording, patient and group")
    parser.add_argument("out", type=Path, help="a new folder for the results")
    parser.add_argument("--measure", default="entries", help="such as hook_seconds_in_view")
    try:
        study(**vars(parser.parse_args()))
    except (RobustSurgError, OSError) as error:
        sys.exit(f"error: {error}")
