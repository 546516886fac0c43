"""Look a dataset over before training on it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from robustsurg_deploy.data.datasets import Dataset, Sample
from robustsurg_deploy.data.grouping import HOW_TO_NAME
from robustsurg_deploy.data.splits import videos_by_split
from robustsurg_deploy.support.arrays import IGNORE, Array, Image, Mask
from robustsurg_deploy.support.console import print_status, print_table
from robustsurg_deploy.support.errors import InputError

MAX_LISTED = 30


class DataCheck:
    """Notes faults and class counts as frames are read, so that no file is read twice."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self._pixels: dict[Sample, Array] = {}
        self._faults: dict[Sample, str] = {}  # mismatched sizes, unknown values, unreadable files

    def read(self, sample: Sample) -> tuple[Image, Mask]:
        """A faulty frame reads as one unlabelled pixel, and `finish` then raises."""
        try:
            image, mask = self.dataset.read(sample)
        except InputError as error:
            self._faults[sample] = str(error)
            image, mask = np.zeros((1, 1, 3), np.uint8), np.full((1, 1), IGNORE, np.uint8)
        classes = len(self.dataset.labels.names)
        self._pixels[sample] = np.bincount(mask.ravel(), minlength=classes)[:classes]
        return image, mask

    def _read_the_rest(self) -> None:
        with ThreadPoolExecutor() as pool:
            for _ in pool.map(
                self.read, [s for s in self.dataset.samples if s not in self._pixels]
            ):
                pass

    def unused_classes(self) -> list[str]:
        """Those that are listed, and that no training frame has."""
        self._read_the_rest()
        pixels = np.sum([self._pixels[s] for s in self.dataset.subset("train").samples], axis=0)
        return [
            name for name, count in zip(self.dataset.labels.names, pixels, strict=True) if not count
        ]

    def finish(self, allow_shared: bool, shown: bool = True) -> None:
        """Read what is left, show the balance, and raise the first fault after listing the rest."""
        samples = self.dataset.samples
        self._read_the_rest()
        if shown:
            self._show_balance()
        faults = [*self.dataset.unpaired, *filter(None, map(self._faults.get, samples))]
        if shared := self._shared_videos():
            leak = f"videos in more than one split: {', '.join(shared[:MAX_LISTED])}"
            if allow_shared:
                print_status(f"warning: validation scores will be too high; {leak}")
            else:
                faults.append(
                    f"{self.dataset.root}: {leak}; keep each in one split, or state no split. "
                    f"{HOW_TO_NAME}"
                )
        for fault in faults[1:MAX_LISTED]:
            print_status(fault)
        if faults:
            raise InputError(faults[0] + f" ({len(faults)} faults in all)" * (len(faults) > 1))

    def _shared_videos(self) -> list[str]:
        splits: dict[str, set[str | None]] = {}
        for sample in self.dataset.samples:
            splits.setdefault(self.dataset.recording_of(sample.video), set()).add(sample.split)
        return [video for video, found in splits.items() if len(found) > 1]

    def _show_balance(self) -> None:
        samples = self.dataset.samples
        counted = np.array([self._pixels[sample] for sample in samples])
        splits, videos = np.array([(s.split or "all", s.video) for s in samples]).T
        header, columns = ["class"], []
        for split in dict.fromkeys(splits):
            pixels, own = counted[splits == split], videos[splits == split]
            header += [f"{split}, % of {len(own)} frames", f"in videos, of {len(set(own))}"]
            columns.append((100 * pixels.sum(axis=0) / max(1, pixels.sum())).tolist())
            columns.append([len(set(own[counts > 0])) for counts in pixels.T])
        rows = zip(self.dataset.labels.names, *columns, strict=True)
        print_table(f"Class balance of {self.dataset.root}", header, rows)
        if held_out := videos_by_split(self.dataset)["val"]:
            more = f" and {len(held_out) - MAX_LISTED} more" * (len(held_out) > MAX_LISTED)
            print_status(f"Videos that validate: {', '.join(held_out[:MAX_LISTED])}{more}")
