"""A person's last word on a recording's tracks."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from robustsurg_deploy.analysis.tracks import Track
from robustsurg_deploy.description.vocabulary import KINDS, UNKNOWN_KIND, plain, same_name
from robustsurg_deploy.support.errors import InputError

NEARLY = 0.8  # a new name that is this like a known one is taken for a slip


@dataclass(frozen=True)
class Correction:
    track: int
    action: Literal["rename", "merge", "drop"]
    to: str | int | None = None  # the new name, or the track that it becomes part of


def corrected(
    tracks: Sequence[Track], corrections: Sequence[Correction], kinds: Sequence[str]
) -> list[Track]:
    """The corrections' order does not matter, and no track's number changes."""
    by_number = {track.number: track for track in tracks}
    wanted = _by_track(corrections, len(tracks))
    for each in wanted.values():
        if each.action == "rename":
            name = _spelt_as_known(str(each.to), [*kinds, *KINDS, UNKNOWN_KIND])
            track = by_number[each.track]
            by_number[each.track] = replace(track, name=name, name_confidence=1, is_corrected=True)
        elif each.action == "drop":
            del by_number[each.track]
    for each in wanted.values():
        if each.action == "merge":
            whole = by_number[_merged_into(each.track, wanted)]
            fragments = whole.fragments + by_number.pop(each.track).fragments
            by_number[whole.number] = replace(whole, fragments=fragments, is_corrected=True)
    return list(by_number.values())


def _by_track(corrections: Sequence[Correction], count: int) -> dict[int, Correction]:
    wanted: dict[int, Correction] = {}
    for each in corrections:
        for number in (each.track, each.to) if each.action == "merge" else (each.track,):
            if number not in range(1, count + 1):
                there = f"its tracks are 1 to {count}" if count else "it has none"
                raise InputError(f"the report has no track {number}; {there}")
        if wanted.setdefault(each.track, each) != each:
            raise InputError(f"track {each.track} has two different corrections; keep one")
    return wanted


def _merged_into(number: int, wanted: dict[int, Correction]) -> int:
    """The track at the end of its merges."""
    passed = [number]
    while (step := wanted.get(passed[-1])) and step.action != "rename":
        if step.action == "drop":
            raise InputError(f"track {number} is merged into track {step.track}, which is dropped")
        if step.to in passed:
            raise InputError(f"track {step.to} ends up merged into itself")
        assert isinstance(step.to, int)
        passed.append(step.to)
    return passed[-1]


def _spelt_as_known(name: str, known: Sequence[str]) -> str:
    """A name that is like no known one is a new kind."""
    for kind in known:
        if same_name(name, kind):
            return kind
    if near := difflib.get_close_matches(plain(name), known, 1, NEARLY):
        raise InputError(f"'{name}' is not a kind, but nearly '{near[0]}'; correct its spelling")
    return plain(name)
