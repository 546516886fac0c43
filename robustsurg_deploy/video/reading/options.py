"""What a user can say of a recording that its file does not."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, get_args

from robustsurg_deploy.support.errors import SettingError
from robustsurg_deploy.video.source import Omissions

Stereo = Literal["auto", "side-by-side", "top-bottom", "line-by-line", "off"]
MIN_RATE, MAX_RATE = 0.001, 500  # frames a second


@dataclass(frozen=True)
class Reading:
    frame_rate: float | None = None  # for frames that carry no times
    stereo: Stereo = "auto"  # how a picture holds two eyes; "auto" goes by the file's tag

    def __post_init__(self) -> None:
        if self.frame_rate is not None and not MIN_RATE <= self.frame_rate <= MAX_RATE:
            raise SettingError(
                f"the frame rate must be from {MIN_RATE} to {MAX_RATE}, not {self.frame_rate:g}"
            )
        if self.stereo not in get_args(Stereo):
            choices = ", ".join(get_args(Stereo))
            raise SettingError(f"stereo must be one of {choices}, not '{self.stereo}'")

    @property
    def rate(self) -> Fraction | None:
        return Fraction(self.frame_rate).limit_denominator(10_000) if self.frame_rate else None

    def note_unused_rate(self, omissions: Omissions) -> None:
        """For a source whose frames carry their own times."""
        if self.frame_rate:
            omissions.note("states its own times, so --frame-rate is not used")
