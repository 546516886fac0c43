import pytest
import torch

from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.training.augment import photometric
from robustsurg_deploy.training.augment.scenes import SceneAugmenter
from robustsurg_deploy.training.label_space import LabelSpace, set_ids
from robustsurg_deploy.training.recipe import Augmentation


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


def changed_tissue(**settings):
    """Scenes of one tissue, the label of each pixel as a set of names, and where they changed."""
    torch.manual_seed(0)
    space, colour = LabelSpace(["background", "liver", "fat", "grasper", "hook"]), [0.6, 0.2, 0.1]
    plain = torch.tensor(colour).view(1, 3, 1, 1).repeat(12, 1, 96, 128)
    augment = SceneAugmenter(Augmentation(scale=(1.5, 1.5), **settings), space, "cpu")
    images, labels, _ = augment(plain, torch.ones(12, 96, 128).long(), (96, 128))
    labels = set_ids(labels)
    (added,) = set(labels.unique().tolist()) - {0, 1}
    names = {space.class_names[index] for index in space.sets[added]}
    return labels == added, labels == 1, names, (images - plain).abs().amax(dim=1) > 0.02


def test_a_drawn_instrument_is_labelled_where_it_shows_and_reaches_in_from_an_edge():
    drawn, tissue, names, changed = changed_tissue(draw_instruments=1)
    assert names == {"grasper", "hook"}
    assert changed[drawn].float().mean() > 0.99 and changed[tissue].float().mean() < 0.05
    assert (drawn.sum(dim=(1, 2)) > drawn[:, 5:-5, 5:-5].sum(dim=(1, 2))).all()


def test_discoloured_tissue_may_be_anything_but_an_instrument():
    strange, _, names, changed = changed_tissue(discolour_tissue=1)
    assert names == {"background", "liver", "fat"} and changed[strange].float().mean() > 0.9


def test_a_ports_wall_is_an_instrument_and_leaves_the_view_through_it_alone():
    wall, tissue, names, changed = changed_tissue(port_wall=1)
    assert names == {"grasper", "hook"}
    assert changed[wall].float().mean() > 0.99 and changed[tissue].float().mean() < 0.2


def test_gauze_is_background_and_lies_under_instruments():
    torch.manual_seed(0)
    plain = torch.tensor([0.6, 0.2, 0.1]).view(1, 3, 1, 1).repeat(12, 1, 96, 128)
    labels = 1 + (torch.arange(128) // 16 % 2).expand(12, 96, 128)
    space = LabelSpace(["background", "liver", "hook"])
    augment = SceneAugmenter(Augmentation(scale=(1.5, 1.5), draw_gauze=1), space, "cpu")
    images, labels, _ = augment(plain, labels, (96, 128))
    changed = ((images - plain).abs().amax(dim=1) > 0.02).float()
    assert changed[labels == 0].mean() > 0.99 and changed[labels == 2].mean() < 0.01


def test_a_shrunk_instrument_is_smaller_and_still_comes_in_from_the_edge():
    torch.manual_seed(0)
    labels = torch.ones(8, 96, 128).long()
    labels[::2, 30:66, 40:] = 2
    images = torch.where(labels == 2, 0.9, 0.3)[:, None].repeat(1, 3, 1, 1)
    settings = Augmentation(scale=(1.2, 1.2), paste_instruments=1, shrink_pasted=1)
    augment = SceneAugmenter(settings, LabelSpace(["background", "liver", "hook"]), "cpu")
    images, labels, _ = augment(images, labels, (96, 128))
    own, pasted = labels[::2] == 2, labels[1::2] == 2
    shares = pasted.sum(dim=(1, 2)) / own.sum(dim=(1, 2))
    assert 0.15 < shares.min() <= shares.max() < 0.7
    assert pasted[..., [0, -1]].any(dim=(1, 2)).all() and images[1::2, 0][pasted].mean() > 0.45


def test_a_blank_frame_is_flat_and_all_background():
    augment = SceneAugmenter(Augmentation(blank=1), LabelSpace(["background", "liver"]), "cpu")
    images, labels, _ = augment(torch.rand(4, 3, 24, 32), torch.ones(4, 24, 32).long(), (24, 32))
    assert not labels.any() and (images == images[..., :1, :1]).all()


def test_borrowed_colours_move_towards_another_frames_and_spare_the_border():
    torch.manual_seed(0)
    colours = torch.tensor([[0.6, 0.2, 0.1], [0.3, 0.4, 0.5]]).view(2, 3, 1, 1)
    inside = (torch.arange(28) > 5).expand(2, 1, 20, 28)
    images = (colours + 0.02 * torch.randn(2, 3, 20, 28)) * inside
    borrowed = photometric.borrow_colours(images, inside, 1)
    moved = (borrowed[..., 6:].mean(dim=(2, 3), keepdim=True) - colours) / (
        colours.flip(0) - colours
    )
    assert 0.45 < moved.min() <= moved.max() < 1.05 and not borrowed[..., :6].any()


def with_only(images, **settings):
    torch.manual_seed(0)
    settings = Augmentation(jitter=0, hue=0, blur=0, **settings)
    return photometric.change_appearance(images, torch.ones_like(images[:, :1]).bool(), settings)


def test_overexposure_brightens_a_dim_picture_and_darkens_nothing():
    images = torch.linspace(0, 0.4, 64).expand(8, 3, 48, 64)
    lit = with_only(images, overexposure=1)
    assert (lit >= images - 1e-6).all() and lit[..., -1].min() > 0.7 and not lit[..., 0].any()


def test_defocus_takes_the_detail_and_leaves_the_level():
    images = (0.3 + 0.4 * (torch.arange(64) % 2)).expand(8, 3, 48, 64)
    soft = with_only(images, defocus=1)
    assert soft.std() < 0.5 * images.std() and soft.mean() == pytest.approx(0.5, abs=0.01)


def test_captions_keep_to_the_top_and_the_bottom():
    images = torch.full((8, 3, 224, 320), 0.3)
    inked = (with_only(images, captions=1) - images).abs().amax(dim=1) > 0.05
    assert inked.any(dim=(1, 2)).all() and not inked[:, 56:168].any()


def test_instruments_are_not_drawn_for_a_model_without_them():
    with pytest.raises(InputError, match=r"draw_instruments, .* the role instrument"):
        SceneAugmenter(Augmentation(draw_instruments=1), LabelSpace(["mucosa", "polyp"]), "cpu")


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
