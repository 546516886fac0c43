"""The points in which PyAV 18 and 19 differ."""

import warnings
from fractions import Fraction
from typing import Any

import av

Packet = Any  # av.Packet, whose type parameters differ between releases

# Before 19, a tag that is not UTF-8 stops a file from opening unless this is passed.
_ANY_TAGS = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
# We pass each format's options before the format is known, which from 19 on draws a warning.
warnings.filterwarnings("ignore", "The (de)?muxer did not use these options")


def open_input(target: Any, **options: Any) -> Any:
    return av.open(target, **options, **_ANY_TAGS)  # type: ignore[call-overload]


def as_fraction(ratio: Any) -> Fraction:
    """A rate, aspect or time base, or 0 if it is unknown. From 19 on they are not Fractions."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else Fraction(0)
