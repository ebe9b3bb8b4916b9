import numpy as np
import pandas as pd
import pytest

from hfcn.pipeline.io.template import colin27
from hfcn.pipeline.locations.maps import folds_kept, place_maps
from hfcn.pipeline.reports.tables import places_table

LOCATIONS = pd.DataFrame(
    [
        (0, "patch", -30, -20, 20, True, 0.8, "0"),
        (0, "patch", 30, -20, 20, False, 0.1, "1"),
        (0, "region", 0, -20, 20, True, 0.6, "0 1"),
        (1, "patch", 30, -20, 20, True, 0.3, "0"),
        (1, "patch", -38, -20, 20, True, 0.4, "1"),
        (1, "patch", -25, 0, 20, False, 0.5, "2"),
        (1, "region", -4, -20, 20, True, 0.2, "0 1"),
        (1, "region", -25, 0, 20, False, 0.9, "2"),
    ],
    columns=["fold", "level", "x", "y", "z", "kept", "importance", "patches"],
).assign(size_mm=25)


def test_a_place_counts_as_kept_in_each_fold_that_kept_one_covering_it():
    assert folds_kept(LOCATIONS) == [2, 1, 2, 1, 2, 0, 2, 0]


def test_neighbours_in_one_fold_stay_two_places():
    one_fold = LOCATIONS[LOCATIONS["fold"] == 1].assign(size_mm=145, loss=0.5, effect=0.1, anatomy="")
    assert folds_kept(one_fold) == [1, 1, 0, 1, 0]
    listed = places_table(one_fold.assign(folds_kept=1), "patch", pruned=True)[1:]
    assert [(row[0], row[3]) for row in listed] == [("30, -20, 20", "0.300"), ("-38, -20, 20", "0.400")]


def test_maps_are_means_over_the_folds_with_left_on_the_left():
    # On the left in both folds, in the first only, where two patches overlap; on the right; between the patches.
    points_mm = np.array([[-34.0, -24, 20], [-20, -24, 20], [-30, -10, 20], [30, -20, 20], [14, -20, 20]])
    found = {name: image.sample(points_mm).tolist() for name, image in place_maps(LOCATIONS, colin27()).items()}
    assert found == {
        "patch_importance": pytest.approx([0.6, 0.4, 0.65, 0.2, 0]),
        "patch_kept": [1, 0.5, 1, 0.5, 0],
        "region_importance": pytest.approx([0.4, 0.3, 0.75, 0.4, 0]),
        "region_kept": [1, 0.5, 1, 0.5, 0],
    }


def test_without_pruning_places_are_listed_by_their_mean_importance():
    importance = [0.9, 0.6, 0.1, 0.6]
    places = pd.DataFrame(
        {"fold": [0, 0, 1, 1], "x": [0, 50] * 2, "anatomy": ["once", "twice"] * 2, "importance": importance}
    )
    places = places.assign(
        y=0, z=0, level="patch", kept=True, folds_kept=2, size_mm=25, effect=0.0, loss=1 - places["importance"]
    )
    assert [(row[1], row[3]) for row in places_table(places, "patch", pruned=False)[1:]] == [
        ("twice", "0.600"),
        ("once", "0.500"),
    ]
