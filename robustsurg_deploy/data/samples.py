"""A segmentation dataset, whatever its layout on disk."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from robustsurg_deploy.data.labels import LabelSet
from robustsurg_deploy.support.arrays import Image, Mask, Size
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.pictures import read_image


@dataclass(frozen=True)
class Sample:
    image: Path
    mask: Path | None  # the file that holds its labels
    video: str
    split: str | None


@dataclass(frozen=True)
class Dataset:
    root: Path
    labels: LabelSet
    samples: list[Sample]
    unpaired: list[str] = field(default_factory=list)  # one line for each file without a partner
    draw: Callable[[Sample, Size], Mask] | None = None  # for labels that are not plain mask files
    # By a published layout or a class file, so that nothing need be inferred.
    are_videos_stated: bool = field(default=False, kw_only=True)
    # For videos that may be one, the first of them.
    links: Mapping[str, str] = field(default_factory=dict, kw_only=True)

    @property
    def videos(self) -> list[str]:
        return list(dict.fromkeys(sample.video for sample in self.samples))

    @property
    def recordings(self) -> list[str]:
        return list(dict.fromkeys(map(self.recording_of, self.videos)))

    def recording_of(self, video: str) -> str:
        """What must stay on one side of a split: the video, or the first that it is linked to."""
        return self.links.get(video, video)

    def read(self, sample: Sample) -> tuple[Image, Mask]:
        image = read_image(sample.image)
        if self.draw:
            mask = self.draw(sample, image.shape[:2])
        else:
            assert sample.mask is not None
            mask = self.labels.read_mask(sample.mask)
        if image.shape[:2] != mask.shape:
            raise InputError(
                f"{sample.mask}: is {mask.shape[1]}x{mask.shape[0]}, "
                f"but its image is {image.shape[1]}x{image.shape[0]}"
            )
        return image, mask

    def resolve_videos(self, wanted: Collection[str]) -> set[str]:
        """Full names for the videos; "17" finds "video17"."""
        found = set()
        for name in wanted:
            full = name if name in self.videos else f"video{name.zfill(2)}"
            if full not in self.videos:
                raise InputError(f"{self.root}: no video '{name}': {', '.join(self.videos[:30])}")
            found.add(full)
        return found

    def subset(self, split: str | None = None, videos: Collection[str] = ()) -> "Dataset":
        wanted = self.resolve_videos(videos) or set(self.videos)
        kept = [s for s in self.samples if split in (None, s.split) and s.video in wanted]
        if not kept:
            present = sorted({s.split for s in self.samples if s.split and s.video in wanted})
            raise InputError(
                f"{self.root}: no frames in split '{split}'; it has {', '.join(present) or 'none'}"
            )
        return replace(self, samples=kept)
