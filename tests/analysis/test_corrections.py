"""A person's corrections, and the file that they are typed in."""

import pytest

from robustsurg_deploy.analysis.corrections import Correction
from robustsurg_deploy.analysis.corrections_file import read_corrections
from robustsurg_deploy.support.errors import InputError
from tests.helpers.sightings import LEFT, Seen, events_of, findings_of, recording

SEEN = [
    Seen(1, "hook", 0, 8),
    Seen(2, "clipper", 1, 20, LEFT, (400, 300)),
    Seen(3, "scissors", 8.4, 14),
    Seen(4, "irrigator", 16, 20),
]
TYPED = [Correction(2, "rename", "Specimen bag"), Correction(3, "merge", 1), Correction(4, "drop")]


@pytest.fixture
def read(tmp_path):
    def write_and_read(content):
        path = tmp_path / "corrections.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_corrections(path)

    return write_and_read


@pytest.mark.parametrize("order", [TYPED, TYPED[::-1], TYPED * 2])
def test_tracks_are_renamed_merged_and_dropped(order):
    findings = findings_of(recording(SEEN, rate=5), order)
    assert events_of(findings) == [
        (0, "enters", 1, "hook"),
        (1, "enters", 2, "specimen_bag"),
        (14, "leaves", 1, "hook"),
        (20, "leaves", 2, "specimen_bag"),
    ]
    assert findings.summary["instruments"]["hook"]["seconds_in_view"] == 14
    assert findings.summary["seconds_with_two_instruments"] == 0


def test_merges_are_followed_to_their_end_and_a_new_kind_is_taken():
    steps = Correction(1, "merge", 3), Correction(3, "merge", 4), Correction(4, "rename", "Sealer")
    tracks = findings_of(recording(SEEN, rate=5), steps).tracks.all
    assert [(each.number, each.name) for each in tracks] == [(2, "clipper"), (4, "sealer")]


@pytest.mark.parametrize(
    "content",
    [
        "track,action,to\n2,rename,Specimen bag\n3,merge,1\n4,drop\n",
        "\ufeffsep=;\r\nTrack;Action;To\r\n2,0;Rename;Specimen  bag\r\n;;\r\n3;MERGE;1\r\n4;drop;",
        "Case 7\n\nto\taction\t track \nSpecimen bag\trename\t2\n1.0\tmerge\t3\n\tdrop\t4",
        b'track, action, to, note\r2, rename, "Specimen bag", M\xfcller\r3,merge,1\r4,drop,,',
    ],
)
def test_the_file_is_read_as_spreadsheets_save_it(read, content):
    assert read(content) == {"": TYPED}


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        ("1,delete,", "line 2: the action 'delete'"),
        ("1,drop,\n\n1.000,drop,", "line 4: expected one track's number under 'track'"),
        ("1,merge,hook", "under 'to', not 'hook'"),
        ("1,rename,2", "expected a name"),
        ("1,rename,", "expected a name"),
        ('1,drop,,"a note\n2,drop,', "line 2: a quote is never closed"),
        ("1,drop,2", "drop takes nothing"),
        ("1,rename,graspr", "nearly 'grasper'"),
        ("5,drop,", "no track 5; its tracks are 1 to 4"),
        ("1,merge,0", "no track 0"),
        ("1,merge,1", "merged into itself"),
        ("1,merge,3\n3,merge,1", "merged into itself"),
        ("1,merge,3\n3,drop,", "which is dropped"),
        ("1,drop,\n1,rename,hook", "two different corrections"),
    ],
)
def test_a_mistake_is_named(read, rows, complaint):
    with pytest.raises(InputError, match=complaint):
        findings_of(recording(SEEN, rate=2), read(f"track,action,to\n{rows}")[""])


@pytest.mark.parametrize(
    "content", [b"", b"1,drop,", b"PK\3\4\0\0", "track,action".encode("utf-16")]
)
def test_another_kind_of_file_is_refused(read, content):
    with pytest.raises(InputError, match="has no header 'track,action,to'; save it as CSV"):
        read(content)
