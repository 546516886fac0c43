"""Of the candidates, the frames most worth a person's time."""

from collections.abc import Sequence

import numpy as np

from robustsurg_deploy.labelling.candidates import Candidate

MIN_SHARPNESS = 0.16
MIN_SHARE_OF_USUAL = 0.65  # of the sharpness that a quarter of its recording's frames exceed
SAME_LOOK = 0.05


def sharp_ones(candidates: Sequence[Candidate]) -> list[Candidate]:
    by_recording: dict[str, list[float]] = {}
    for each in candidates:
        by_recording.setdefault(each.recording, []).append(each.sharpness)
    usual = {name: float(np.percentile(values, 75)) for name, values in by_recording.items()}
    return [
        each
        for each in candidates
        if each.sharpness >= max(MIN_SHARPNESS, MIN_SHARE_OF_USUAL * usual[each.recording])
    ]


def choose(candidates: Sequence[Candidate], count: int) -> list[Candidate]:
    """Recordings take turns, each giving its frame most in doubt and least like those taken."""
    looks = np.array([each.look for each in candidates])
    recordings = np.unique([each.recording for each in candidates], return_inverse=True)[1]
    worth = 1 + np.argsort(np.argsort([each.doubt for each in candidates])) / len(candidates)
    novelty = np.full(len(candidates), 1e3)
    taken = np.zeros(recordings.max() + 1)
    chosen: list[Candidate] = []
    while len(chosen) < count:
        is_new = novelty > SAME_LOOK
        if not is_new.any():
            break
        has_turn = is_new & (taken[recordings] == taken[recordings[is_new]].min())
        best = int((worth * novelty * has_turn).argmax())
        chosen.append(candidates[best])
        taken[recordings[best]] += 1
        novelty = np.minimum(novelty, np.linalg.norm(looks - looks[best], axis=1))
    return sorted(chosen, key=lambda each: each.name)
