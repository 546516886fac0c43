"""The model-labelled masks that `lite` learns from."""

import zipfile

import cv2
import numpy as np
import pytest

from robustsurg_deploy.data.model_labels import ModelLabels
from tests.helpers.paths import ROOT

ARCHIVE = ROOT / "training/lite/labels.zip"
INSTRUMENTS = {"grasper", "hook"}


@pytest.mark.parametrize("set_name", ["m2cai16", "sages", "glenda"])
def test_the_rims_of_instruments_may_be_instrument_or_tissue(set_name):
    labels = ModelLabels(ARCHIVE)
    sets = list(enumerate(map(set, labels.index.sets)))
    instrument_values = [value for value, names in sets if names <= INSTRUMENTS]
    open_values = [value for value, names in sets if names & INSTRUMENTS and names - INSTRUMENTS]
    with zipfile.ZipFile(ARCHIVE) as archive:
        entries = [name for name in archive.namelist() if name.startswith(set_name)]
    rims = []
    for entry in entries[::20]:
        mask, _ = labels.read(entry, (216, 384))
        is_instrument = np.isin(mask, instrument_values)
        is_near = cv2.dilate(is_instrument.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
        rims.append(mask[is_near & ~is_instrument])
    assert np.isin(np.concatenate(rims), open_values).mean() > 0.9
