"""Look a dataset over before training on it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from robustsurg_deploy.arrays import Array
from robustsurg_deploy.console import print_table, say
from robustsurg_deploy.data.datasets import Dataset, Sample
from robustsurg_deploy.errors import InputError

MAX_LISTED = 30


@dataclass(frozen=True)
class DataCheck:
    dataset: Dataset
    faults: list[str]  # missing partners, mismatched sizes, unknown values, unreadable files
    shared_videos: list[str]  # in more than one split
    pixels: Array  # samples x classes

    def show(self) -> None:
        samples = self.dataset.samples
        splits, videos = np.array([(s.split or "all", s.video) for s in samples]).T
        header, columns = ["class"], []
        for split in dict.fromkeys(splits):
            pixels, own = self.pixels[splits == split], videos[splits == split]
            header += [f"{split}, % of {len(own)} frames", f"in videos, of {len(set(own))}"]
            columns.append((100 * pixels.sum(axis=0) / max(1, pixels.sum())).tolist())
            columns.append([len(set(own[counts > 0])) for counts in pixels.T])
        rows = zip(self.dataset.labels.names, *columns, strict=True)
        print_table(f"Class balance of {self.dataset.root}", header, rows)

    def require_sound(self, allow_shared: bool) -> None:
        """Raises with the first fault, after listing the others."""
        faults = list(self.faults)
        if self.shared_videos:
            leak = f"videos in more than one split: {', '.join(self.shared_videos[:MAX_LISTED])}"
            if allow_shared:
                say(f"warning: validation scores will be too high; {leak}")
            else:
                faults.append(f"{self.dataset.root}: {leak}")
        for fault in faults[1:MAX_LISTED]:
            say(fault)
        if faults:
            raise InputError(faults[0] + f" ({len(faults)} faults in all)" * (len(faults) > 1))


def check_dataset(dataset: Dataset) -> DataCheck:
    classes = len(dataset.labels.names)

    def count(sample: Sample) -> tuple[Array, str]:
        try:
            return np.bincount(dataset.read(sample)[1].ravel(), minlength=classes)[:classes], ""
        except InputError as error:
            return np.zeros(classes, int), str(error)

    with ThreadPoolExecutor() as pool:
        pixels, faults = zip(*pool.map(count, dataset.samples), strict=True)
    splits: dict[str, set[str | None]] = {}
    for sample in dataset.samples:
        splits.setdefault(sample.video, set()).add(sample.split)
    shared = [video for video, found in splits.items() if len(found) > 1]
    return DataCheck(dataset, [*dataset.unpaired, *filter(None, faults)], shared, np.array(pixels))
