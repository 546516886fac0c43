from robustsurg_deploy.analysis.charts import timeline_html, views_html
from tests.helpers.sightings import Seen, findings_of, recording

HOOK = Seen(1, "hook", 0, 20)


def two_stays_outside(time):
    return "outside" if 4 <= time < 7 or 11 <= time < 14 else "inside"


def test_only_time_inside_is_measured_and_a_room_casts_no_doubt_on_it():
    def is_familiar(time):
        return two_stays_outside(time) == "inside"

    findings = findings_of(recording([HOOK], is_familiar=is_familiar, view=two_stays_outside))
    summary = findings.summary
    assert summary["view_seconds"] == {"inside": 14, "trocar": 0, "outside": 6, "blank": 0}
    assert summary["usable_seconds"] == summary["instruments"]["hook"]["seconds_in_view"] == 14
    assert [span.start for span in findings.timeline.views.all] == [0, 4, 7, 11, 14]
    assert views_html(findings).count("outside the body") == 2
    assert "outside the body" in timeline_html(findings, {})


def test_a_recording_with_next_to_nothing_inside_has_no_measures_and_says_so():
    def view(time):
        return "inside" if 5 <= time < 5.5 or time >= 19 else "trocar"

    findings = findings_of(recording([HOOK], view=view))
    assert findings.summary["usable_seconds"] == 1
    assert findings.summary["seconds_with_instruments"] is None
    assert findings.summary["instruments"]["hook"]["entries"] is None
    assert "only 1.0 of 20.0 seconds are usable" in findings.measures.warning()


def test_a_model_that_cannot_tell_gives_no_spans():
    findings = findings_of(recording([HOOK], seconds=2))
    assert findings.summary["view_seconds"] is None and not views_html(findings)
    assert findings.summary["usable_seconds"] == 2
