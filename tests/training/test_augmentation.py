import pytest
import torch

from robustsurg_deploy.training import photometric
from robustsurg_deploy.training.frames import LabelSpace
from robustsurg_deploy.training.recipe import Augmentation
from robustsurg_deploy.training.scenes import SceneAugmenter


@pytest.mark.parametrize("seed", range(3))
def test_labels_follow_their_pixels_through_every_change_of_scene(seed):
    torch.manual_seed(seed)
    labels = torch.randint(1, 4, (8, 3, 4)).repeat_interleave(32, 1).repeat_interleave(32, 2)
    colours = torch.tensor([[0.0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]])
    settings = Augmentation(
        rotation_degrees=60, stretch=0.3, scope_circle=0.5, mix_frames=0.5, paste_instruments=1
    )
    augment = SceneAugmenter(settings, LabelSpace(["background", "a", "b", "hook"]), "cpu")
    images, moved, _ = augment(colours[labels].permute(0, 3, 1, 2), labels, (96, 128))
    seen = (images.permute(0, 2, 3, 1)[..., None, :] - colours).norm(dim=-1).argmin(dim=-1)
    assert (seen == moved).float().mean() > 0.98 and (moved != labels).float().mean() > 0.3


def test_each_image_gets_its_own_appearance_within_range():
    torch.manual_seed(0)
    images = torch.rand(1, 3, 20, 28).expand(6, -1, -1, -1)
    settings = Augmentation(
        **dict.fromkeys(["uneven_light", "smoke", "glare", "noise", "compression", "gamma"], 0.5)
    )
    changed = photometric.change_appearance(images, torch.ones(6, 1, 20, 28).bool(), settings)
    assert changed.shape == images.shape and 0 <= changed.min() <= changed.max() <= 1
    assert len(changed.mean(dim=(1, 2, 3)).unique()) == 6
    assert torch.allclose(photometric.jitter_colour(images, 0, 0), images, atol=1e-6)
    assert (photometric.compress(images, 1) - images).abs().mean() < 0.05
