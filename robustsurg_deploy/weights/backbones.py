"""The published backbones that a checkpoint refers to, and does not hold."""

import os
from dataclasses import dataclass
from pathlib import Path

from robustsurg_deploy.support.console import print_status
from robustsurg_deploy.support.errors import InputError, one_line
from robustsurg_deploy.support.files import sha256_of

FOLDER_VARIABLE = "ROBUSTSURG_BACKBONE"
FILE_NAME = "model.safetensors"


@dataclass(frozen=True)
class PublishedBackbone:
    repository: str  # on Hugging Face
    revision: str
    sha256: str
    megabytes: int
    width: int  # of a token


PUBLISHED = {
    "frozen_dinov2_small": PublishedBackbone(
        repository="facebook/dinov2-small",
        revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
        sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
        megabytes=88,
        width=384,
    ),
    "frozen_dinov2_base": PublishedBackbone(
        repository="facebook/dinov2-base",
        revision="f9e44c814b77203eaa57a6bdbbd535f21ede1415",
        sha256="d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841",
        megabytes=346,
        width=768,
    ),
}


def backbone_file(name: str) -> Path:
    """From the folder that the user names, or else fetched once. Always the pinned bytes."""
    backbone = PUBLISHED[name]
    folder = os.environ.get(FOLDER_VARIABLE)
    path = Path(folder, FILE_NAME) if folder else _fetch(backbone)
    if not path.is_file():
        raise InputError(f"{FOLDER_VARIABLE}: {folder} has no {FILE_NAME} of {backbone.repository}")
    if sha256_of(path) != backbone.sha256:
        raise InputError(
            f"{path}: is not {backbone.repository} at revision {backbone.revision[:8]}; "
            "it is damaged or of another model"
        )
    return path


def is_at_hand(name: str) -> bool:
    """Whether the backbone can be had without a download."""
    folder = os.environ.get(FOLDER_VARIABLE)
    return Path(folder, FILE_NAME).is_file() if folder else bool(_cached(PUBLISHED[name]))


def _cached(backbone: PublishedBackbone) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(backbone.repository, FILE_NAME, revision=backbone.revision)
    return Path(cached) if isinstance(cached, str) else None


def _fetch(backbone: PublishedBackbone) -> Path:
    from huggingface_hub import hf_hub_download

    if cached := _cached(backbone):
        return cached
    print_status(
        f"Fetching the backbone {backbone.repository} ({backbone.megabytes} MB) from Hugging Face. "
        "This happens once, and sends nothing of your footage."
    )
    try:
        return Path(hf_hub_download(backbone.repository, FILE_NAME, revision=backbone.revision))
    except Exception as error:  # the client has its own families of network errors
        raise InputError(
            f"cannot fetch {backbone.repository} ({one_line(error)[:120]}); copy its {FILE_NAME} "
            f"into a folder, and set {FOLDER_VARIABLE} to that folder"
        ) from None
