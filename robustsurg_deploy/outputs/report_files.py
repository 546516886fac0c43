"""Make a report's tables, summary and page from what its run stored."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import TypeAdapter

from robustsurg_deploy.analysis.key_frames import KeyFrame
from robustsurg_deploy.analysis.page import Report, VideoLink
from robustsurg_deploy.analysis.second_pass import Findings
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.drawing.overlay import OverlayStyle
from robustsurg_deploy.support.errors import InputError, reading
from robustsurg_deploy.support.files import replacing, write_json
from robustsurg_deploy.support.settings import Strict

FRAMES_FILE = "first_pass.jsonl"
RUN_FILE = "first_pass.json"
RUN_VERSION = 1


class StoredRun(Strict):
    """All but the frames that a report is made from."""

    format_version: int = RUN_VERSION
    about: dict[str, Any]  # what summary.json says of the run
    description: ModelDescription
    video: VideoLink
    key_frames: Sequence[KeyFrame]

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / RUN_FILE
        with reading(path, "a report's first pass"):
            content = json.loads(path.read_bytes())
            if content["format_version"] > RUN_VERSION:
                raise InputError(f"{path}: is from a newer release; upgrade robustsurg-deploy")
            return cls.model_validate(content)

    def write(self, folder: Path) -> None:
        write_json(folder / RUN_FILE, self.model_dump(mode="json"))


def write_summary_and_page(folder: Path, run: StoredRun, findings: Findings) -> Report:
    summary = run.about | findings.summary
    if too_few := findings.measures.warning():
        summary["warnings"] = [*summary["warnings"], too_few]
    write_json(folder / "summary.json", summary)
    report = Report(run.description, summary, findings, run.key_frames)
    style = TypeAdapter(OverlayStyle).validate_python(summary["settings"]["style"])
    with replacing(folder / "report.html") as scratch:
        scratch.write_text(report.page(style, run.video), "utf-8", "replace")
    return report


def read_summary(folder: Path) -> dict[str, Any]:
    """It is empty if the report's is missing or damaged."""
    try:
        return dict(json.loads((folder / "summary.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
