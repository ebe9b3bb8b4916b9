import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from hfcn.models import convolutions
from hfcn.models.heat_network import HeatNetwork
from hfcn.models.hfcn import HFCN
from hfcn.models.pruning import prune
from tests.support import with_random_classifiers


def network(patches=4, **options):
    torch.manual_seed(0)
    return with_random_classifiers(HFCN(torch.rand(patches, 3), None, classes=3, **{"width": 0.125, **options}))


@settings(max_examples=31)
@given(st.integers(15, 45))
def test_every_patch_size_gives_scores_that_depend_on_all_its_sides(size):
    patches = torch.rand(3, 2, 1, size, size, size, requires_grad=True)
    logits = network(2, patch_size=size)(patches)
    assert {level: value.shape for level, value in logits.items()} == {"patch": (3, 2, 3), "subject": (3, 1, 3)}
    logits["patch"][0].sum().backward()
    assert patches.grad[..., 0].any() and patches.grad[..., -1].any()


def test_the_papers_network_goes_through_whole():
    assert 0.99 < 120 * network(width=1).patch.convolutions.activations / convolutions.ACTIVATIONS_PER_PERSON <= 1


def gradients_and_kept_values(model, patches):
    kept = []
    with torch.autograd.graph.saved_tensors_hooks(
        lambda value: kept.append(value.numel()) or value, lambda value: value
    ):
        logits = model(patches)["patch"]
    return logits, torch.autograd.grad(logits[..., 0].sum(), model.patch.convolutions.layers[0].weight), sum(kept)


def test_large_stacks_go_through_in_parts_with_the_same_result_and_less_kept(monkeypatch):
    model, patches = network(7).double().eval(), torch.rand(2, 7, 1, 25, 25, 25, dtype=torch.float64)
    *whole, kept_whole = gradients_and_kept_values(model, patches)
    monkeypatch.setattr(convolutions, "ACTIVATIONS_PER_PERSON", 3 * model.patch.convolutions.activations)
    *in_parts, kept_in_parts = gradients_and_kept_values(model, patches)
    torch.testing.assert_close(in_parts, whole)
    assert kept_in_parts < kept_whole / 10


def test_without_regions_pruning_equals_cutting_the_patches_weights():
    whole = network().eval().requires_grad_(False)
    pruned = prune(whole, torch.tensor([True, False, True, True]), None).eval()
    whole.subject.layer.weight[:, 67:134] = 0
    patches = torch.rand(2, 4, 1, 25, 25, 25)
    torch.testing.assert_close(pruned(patches[:, [0, 2, 3]])["subject"], whole(patches)["subject"])


@pytest.fixture
def heat_network():
    torch.manual_seed(0)
    model = HeatNetwork(torch.rand(2, 3), classes=2, patch_size=25, width=0.25)
    for _ in range(20):
        model(torch.rand(2, 2, 1, 8, 8, 8))  # Gives each batch norm statistics of its own.
    return with_random_classifiers(model).eval().requires_grad_(False)


def test_the_mean_of_a_patchs_maps_is_its_logits(heat_network):
    patches = torch.rand(2, 1, 25, 25, 25)
    maps = heat_network.class_maps(patches)
    assert maps.shape == (2, 2, 25, 25, 25)
    torch.testing.assert_close(maps.mean((2, 3, 4)), heat_network(patches[None])["patch"][0], rtol=1e-4, atol=1e-4)


def test_heat_changes_around_the_voxel_that_changed(heat_network):
    patches = torch.zeros(2, 1, 25, 25, 25)
    before = heat_network.class_maps(patches)
    patches[1, 0, 6, 12, 17] = 100
    changed = (heat_network.class_maps(patches) != before)[1, 1].nonzero()
    assert [changed.amin(0).tolist(), changed.amax(0).tolist()] == [[1, 7, 12], [11, 17, 22]]
