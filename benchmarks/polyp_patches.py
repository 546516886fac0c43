"""Cut 96x96 patches from the polyp sets, labelled by polyp in the central 32x32.

python -m benchmarks.polyp_patches DATA/polyp OUT
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from robustsurg_deploy.data.datasets import open_dataset

SIDE = 96
CENTRE = 32
PER_CLASS = 6  # from each frame, so that chance is 50%
MIN_BRIGHTNESS = 40  # the black corners are too easy a negative


def cut_patches(polyp: Path, out: Path) -> None:
    random = np.random.default_rng(0)
    half = SIDE // 2
    for centre in "kvasir", "clinicdb":
        dataset = open_dataset(polyp / centre)
        for sample in dataset.samples:
            image, mask = dataset.read(sample)
            inner = np.s_[half:-half, half:-half]
            has_polyp = cv2.dilate(mask, np.ones((CENTRE, CENTRE), np.uint8))[inner] > 0
            is_lit = cv2.blur(image.max(axis=2), (CENTRE, CENTRE))[inner] > MIN_BRIGHTNESS
            corners = {"polyp": np.argwhere(has_polyp), "mucosa": np.argwhere(~has_polyp & is_lit)}
            if min(map(len, corners.values())) < PER_CLASS:
                continue
            for label, choices in corners.items():
                folder = out / centre / (sample.split or "") / label
                folder.mkdir(parents=True, exist_ok=True)
                for number, (top, left) in enumerate(random.choice(choices, PER_CLASS, False)):
                    patch = PIL.Image.fromarray(image[top : top + SIDE, left : left + SIDE])
                    patch.save(folder / f"{sample.image.stem}_{number}.png", compress_level=1)


if __name__ == "__main__":
    cut_patches(Path(sys.argv[1]), Path(sys.argv[2]))
