"""The frames that headless Chromium really draws, sharing the cores with the app."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import Figures, validation_frames, write_looped
from tests.helpers.browser import chromium, new_page, press, running_app, wait_for_frames
from tests.helpers.clips import write_clip
from tests.helpers.paths import COMMAND

SEEK = """async (position) => {
  const began = performance.now();
  await robustsurg.video.goTo({ position });
  return performance.now() - began;
}"""


def frames_a_second(shown: list[list[float]]) -> float:
    return round(1000 * (len(shown) - 1) / (shown[-1][0] - shown[0][0]), 1)


def measure(data: Path) -> Figures:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clip = write_looped(
            data / "videos/cholecystectomy_720p.mp4", folder / "a.mp4", 375, (480, 854)
        )
        camera = write_clip(folder / "camera.y4m", validation_frames(data), "rawvideo")
        with (
            running_app([*COMMAND, "app", "--port", "PORT"], folder) as url,
            chromium(camera) as browser,
        ):
            page = new_page(browser)
            page.goto(url, wait_until="networkidle")
            chosen_at = page.evaluate("performance.now()")
            page.locator("#rs-video input[type=file]").set_input_files(clip)
            page.locator(".rs-transport output", has_text="frame").wait_for()
            recording = page.evaluate("shown.splice(0)")
            seeks = [page.evaluate(SEEK, int(each)) for each in np.arange(40) * 157 % 375]
            page.get_by_role("tab", name="Live").click()
            press(page, "Start the webcam")
            wait_for_frames(page, 100)
            webcam = page.evaluate("shown")
    lags = np.percentile([lag for _, lag in webcam], [50, 95, 100]).round().tolist()
    return {
        "recording": {
            "first_frame_s": round((recording[0][0] - chosen_at) / 1000, 2),
            "fps": frames_a_second(recording),
            "seek_ms_p50_max": np.percentile(seeks, [50, 100]).round().tolist(),
        },
        "webcam": {"fps": frames_a_second(webcam), "grab_to_draw_ms_p50_p95_max": lags},
    }
