import numpy as np
from scipy.spatial.distance import pdist

from hfcn.pipeline.io.template import colin27
from hfcn.pipeline.locations.anatomy import anatomy, covered
from hfcn.pipeline.locations.grid import grid_locations

CENTRES, MEMBERS = grid_locations(colin27(), None)


def test_120_patches_tile_a_box_without_overlap():
    assert len(CENTRES) == 120 and pdist(CENTRES, "chebyshev").min() == 25
    assert (np.ptp(CENTRES, axis=0) + 25).tolist() == [125, 150, 100]


def test_regions_are_the_60_blocks_of_eight_neighbours():
    assert len(np.unique(MEMBERS, axis=0)) == 60
    assert all(region.sum() == 8 and np.ptp(CENTRES[region], axis=0).tolist() == [25] * 3 for region in MEMBERS)


def test_the_grid_covers_the_hippocampi_and_most_of_the_temporal_lobes():
    inside, labels = covered(colin27(), CENTRES, 25), colin27().atlas.data
    assert inside[np.isin(labels, [37, 38, 39, 40, 41, 42])].all()
    assert inside[(labels >= 79) & (labels <= 90)].mean() > 0.8


def test_a_patch_is_named_after_what_lies_in_it():
    assert "Hippocampus_L" in anatomy(colin27(), np.array([[-26, -20, -14]]), 25)


def test_the_cerebellum_takes_in_its_white_matter_and_nothing_of_the_cerebrum():
    template = colin27()
    dentate_nuclei_and_thalamus = np.array([[-16.0, -58, -35], [16, -58, -35], [10, -18, 8]])
    assert template.cerebellum.sample(dentate_nuclei_and_thalamus).tolist() == [1, 1, 0]
    assert not template.cerebellum.data[(template.atlas.data > 0) & (template.atlas.data <= 90)].any()
