"""A case sheet, as people type and save it."""

from pathlib import Path
from unicodedata import normalize

import pytest

from robustsurg_deploy import RobustSurgError, read_reports


@pytest.fixture(scope="module")
def tables(made_archive):
    return read_reports(made_archive / "reports")


@pytest.fixture
def sheet(tables):
    """Each row names its recording in another way."""
    twins = tables.recordings[tables.recordings["file"] == "op.mp4"].sort_values("frames")
    return (
        "recording,patient,group\nNA,01,late\n007,01,late\n'=1+1.mp4,02,früh\n"
        f"D:\\videos\\Müller 2.MP4,03,früh\n{twins['folder'].iloc[0]},1.1,late\n"
        f"{twins['tag'].iloc[1]},1.10,late\n"
    )


@pytest.fixture
def join(tables, tmp_path):
    def write_and_join(content):
        path = tmp_path / "cases.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tables.with_cases(path)

    return write_and_join


@pytest.mark.parametrize(
    "save",
    [
        str,
        lambda text: "\ufeff" + text.replace(",", ";").replace("\n", ";;\r\n") + ";;;;\r\n",
        lambda text: "sep=;\n" + text.replace(",", ";"),
        lambda text: text.replace(",", "\t").replace("\n", "\r"),
        lambda text: "Our cases,,\n,,\n" + text.replace("recording,patient", " Recording ,PATIENT"),
        lambda text: text.replace(",", " , "),
        lambda text: normalize("NFD", text),
        lambda text: text.encode().replace(b"\n", b',"caf\xe9, a\nnote"\n'),
    ],
)
def test_every_way_to_save_it_gives_the_same_cases(join, sheet, save):
    cases = join(save(sheet))
    assert cases["frames"].tolist() == [10, 5, 15, 20, 25, 30]
    assert cases["recording"].tolist()[:4] == ["NA", "007", "=1+1", "Müller 2"]
    assert cases["patient"].tolist() == ["01", "01", "02", "03", "1.1", "1.10"]
    assert cases["group"].tolist() == ["late", "late", "früh", "früh", "late", "late"]


@pytest.mark.parametrize(
    ("before", "after", "complaint"),
    [
        ("007,", "7,", "line 3: no report is of the recording '7'; is it '007'"),
        ("007,", "other,", "line 3: no report is of the recording 'other'$"),
        ("007,", "NA.mp4,", "line 3: 'NA' already has a row"),
        ("007,", "op,", "line 3: 'op' could be 'op-"),
        ("007,01,late\n", "", "has no row for 1 of the 6 recordings: '007'"),
        ("007,01", "007,", "line 3: has no patient"),
        ("007,01,late", "007,01", "line 3: has no group"),
        ("007,01", "007,1", "line 3: the patient '1' is nearly '01'"),
        ("007,01", "007,#N/A", "line 3: the patient '#N/A' looks like a missing"),
        ("007,01", "007,1.23457E+11", "looks like a missing or shortened value"),
        ("007,01,late", "007,01,Late", "line 3: the group 'Late' is nearly 'late'"),
        ("007,01,late", "007,01,late.", "line 3: the group 'late.' is nearly 'late'"),
        ("group", "arm", "has no header 'recording,patient,group'"),
        ("group", "group,Group", "a column is named twice"),
    ],
)
def test_a_doubt_is_named(join, sheet, before, after, complaint):
    with pytest.raises(RobustSurgError, match=complaint):
        join(sheet.replace(before, after))


@pytest.mark.parametrize("pair", [("ER+", "ER-"), ("ER", "ER-"), ("1-12", "11-2"), ("10", "100")])
def test_names_that_truly_differ_are_kept_apart(join, sheet, pair):
    cases = join(sheet.replace("late", pair[0]).replace("früh", pair[1]))
    assert tuple(cases["group"].unique()) == pair


def test_another_kind_of_file_is_refused(join, sheet, tables):
    for content in sheet.encode("cp1252"), sheet.encode("utf-16"), b"PK\3\4\0\0":
        with pytest.raises(RobustSurgError, match="as CSV"):
            join(content)
    with pytest.raises(RobustSurgError, match="No such file"):
        tables.with_cases(Path("absent.csv"))
