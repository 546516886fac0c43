import numpy as np

from robustsurg_deploy.data.alignment import identity
from robustsurg_deploy.description.classes import describe_classes
from robustsurg_deploy.training.segmentation.validation import judged

NAMES = "background", "grasper", "hook", "clip"


def test_a_hook_taken_for_a_grasper_is_still_drawn_if_another_output_names_it():
    classes = describe_classes(NAMES, ["background", *["instrument"] * 3], [False] * 4)
    confusion = np.array([[90, 0, 0, 0, 0], [1, 20, 0, 0, 0], [0, 9, 1, 0, 0], [9, 0, 0, 1, 0]])

    def validated(kinds):
        return [c.name for c in judged(classes, confusion, identity(NAMES), kinds) if c.validated]

    assert validated(()) == ["background", "grasper"]
    assert validated(("grasper", "hook")) == ["background", "grasper", "hook"]


def test_the_bundled_model_draws_every_instrument_and_the_cystic_duct(segmenter):
    hidden = {info.name for info in segmenter.description.classes if not info.validated}
    assert hidden == {"blood", "connective_tissue", "hepatic_vein", "liver_ligament"}
