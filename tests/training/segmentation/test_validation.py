import numpy as np
import pytest

from robustsurg_deploy.backends.model_file import read_description
from robustsurg_deploy.data.alignment import identity
from robustsurg_deploy.description.classes import describe_classes
from robustsurg_deploy.training.segmentation.validation import judged
from robustsurg_deploy.weights import BUNDLED, resolve_model

NAMES = "background", "grasper", "hook", "clip"


def test_a_hook_taken_for_a_grasper_is_still_drawn_if_another_output_names_it():
    classes = describe_classes(NAMES, ["background", *["instrument"] * 3], [True, *[False] * 3])
    confusion = np.array([[90, 0, 0, 0, 0], [1, 20, 0, 0, 0], [0, 9, 1, 0, 0], [9, 0, 0, 1, 0]])

    def validated(kinds):
        return [c.name for c in judged(classes, confusion, identity(NAMES), kinds) if c.validated]

    assert validated(()) == ["background", "grasper"]
    assert validated(("grasper", "hook")) == ["background", "grasper", "hook"]


def test_the_background_is_never_said_to_score_too_poorly():
    classes = describe_classes(NAMES[:2], ["background", "instrument"])
    confusion = np.array([[1, 9, 0], [9, 1, 0]])
    assert [c.validated for c in judged(classes, confusion, identity(NAMES[:2]))] == [True, False]


@pytest.mark.parametrize("model", BUNDLED)
def test_a_bundled_model_draws_every_instrument_and_the_cystic_duct(model):
    classes = read_description(resolve_model(model, checkpoint=True)).classes
    hidden = {info.name for info in classes if not info.validated}
    assert hidden == {"blood", "connective_tissue", "hepatic_vein", "liver_ligament"}
