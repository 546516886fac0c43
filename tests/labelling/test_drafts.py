import numpy as np

from robustsurg_deploy.labelling.drafts import Region, tidied


def test_specks_fringes_and_empty_holes_go_and_small_things_of_their_own_stay():
    liver, duct, fat, tool, covered = np.zeros((5, 200, 400), bool)
    liver[:, :200] = True
    tool[50:65, 50:65] = covered[100:110, 50:60] = True
    liver &= ~(tool | covered)
    duct[100:117, 300:317] = True
    clean = liver.copy()
    liver[150:160, 50:60] = False  # a hole
    liver[20:35, 300:315] = liver[180:182, 200:390] = True  # an island and a fringe
    fat[50:60, 250:260] = True

    given = {"liver": liver, "duct": duct, "fat": fat, "tool": tool}
    regions = tidied([Region(name, each, name == "tool") for name, each in given.items()], ~covered)
    assert [each.name for each in regions] == ["liver", "duct", "tool"]
    for region, expected in zip(regions, (clean, duct, tool), strict=True):
        assert (region.inside != expected).sum() <= 12  # corners are rounded
    assert not (regions[0].inside & (covered | tool)).any()
