from itertools import permutations

import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from hfcn.models.hfcn import HFCN
from hfcn.models.loss import unit_losses
from hfcn.models.pruning import links_to_keep, patch_effects, prune, refitted_logits
from tests.support import with_random_classifiers


def matrix(regions, patches=8):
    return torch.tensor([[patch in region for patch in range(patches)] for region in regions])


def test_pruning_matches_a_worked_case():
    members = matrix([{0, 1, 2}, {1, 2, 3}, {3, 4, 5}, {5, 6, 7}, {0, 6, 7}, {3, 6}])
    region_losses = torch.tensor([0.2, 0.1, 0.3, 0.4, 0.9, 0.5])
    patch_losses = torch.tensor([0.1, 0.2, 0.3, 0.9, 0.4, 0.5, 0.8, 0.7])
    kept = links_to_keep(members, patch_losses, region_losses, patches=5, regions=5)
    # Region 4 is the worst. Patches 3, 6 and 7 go, which empties region 5, and leaves 1 inside 0 and 3 inside 2.
    assert torch.equal(kept, matrix([{0, 1, 2}, {}, {4, 5}, {}, {}, {}]))


def test_of_two_equal_regions_the_better_stays():
    kept = links_to_keep(matrix([{0, 1}, {0, 2}], 3), torch.arange(3.0), torch.tensor([0.6, 0.5]), patches=1, regions=2)
    assert torch.equal(kept, matrix([{}, {0}], 3))


def test_best_patches_outside_the_best_regions_do_not_leave_nothing():
    kept = links_to_keep(matrix([{0}, {1, 2}], 3), torch.arange(3.0), torch.tensor([0.6, 0.5]), patches=1, regions=1)
    assert torch.equal(kept, matrix([{}, {1}], 3))


@given(
    st.lists(st.sets(st.integers(0, 7), min_size=1), min_size=1),
    st.integers(1, 9),
    st.integers(1, 9),
    st.integers(0, 99),
)
def test_what_stays_is_within_the_limits_and_no_region_holds_another(regions, most_patches, most_regions, seed):
    torch.manual_seed(seed)
    members = matrix(regions)
    kept = links_to_keep(members, torch.rand(8), torch.rand(len(regions)), patches=most_patches, regions=most_regions)
    stayed = [set(row.nonzero()[:, 0].tolist()) for row in kept if row.any()]
    assert 1 <= len(stayed) <= most_regions
    assert len(set.union(*stayed)) <= most_patches
    assert not (kept & ~members).any()
    assert not any(one <= other for one, other in permutations(stayed, 2))


def small_network():
    torch.manual_seed(0)
    network = HFCN(torch.rand(5, 3), matrix([{0, 1, 2}, {1, 3}, {2, 3, 4}], 5), classes=2, width=0.125)
    network(torch.rand(4, 5, 1, 25, 25, 25))  # Gives each batch norm statistics of its own.
    return with_random_classifiers(network).eval().requires_grad_(False)


def test_the_pruned_network_equals_the_whole_one_with_its_cut_weights_at_zero():
    whole = small_network()
    pruned = prune(whole, matrix([{0, 2, 4}], 5)[0], matrix([{0, 2}], 3)[0]).eval()
    whole.region.weight[[1, 6]] = 0
    whole.subject.layer.weight[:, 66:132] = 0
    patches = torch.rand(2, 5, 1, 25, 25, 25)
    torch.testing.assert_close(pruned(patches[:, [0, 2, 4]])["subject"], whole(patches)["subject"])
    assert torch.equal(pruned.locations_mm, whole.locations_mm[[0, 2, 4]])
    assert len(pruned.region.weight) == 4


def test_only_a_patch_that_differs_between_people_has_an_effect():
    features = torch.ones(6, 5, 64)
    features[:, 3] = torch.randn(6, 64) * 10
    effects = patch_effects(small_network(), features, torch.zeros(6, 5, 2))
    assert (effects > 1e-6).tolist() == [False, False, False, True, False]


@given(st.integers(0, 39), st.sampled_from([-3, 3]), st.integers(2, 3))
@settings(max_examples=12)
def test_refitted_the_one_patch_that_holds_evidence_has_the_lowest_loss_whichever_way_it_points(patch, shift, classes):
    torch.manual_seed(patch)
    labels, weights = torch.arange(30) % classes, torch.ones(classes)
    features = torch.rand(40, 64) + 0.1 * torch.randn(30, 40, 64)
    features[:, patch, :4] += shift * (labels[:, None] - labels.float().mean())
    assert unit_losses(refitted_logits(features, labels, weights), labels, weights).argmin() == patch
