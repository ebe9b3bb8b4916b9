import pytest
import torch
from torch import nn

from benchmarks.plain_network import PlainNetwork
from hfcn.models.hfcn import HFCN
from hfcn.models.region_level import RegionLevel
from hfcn.pipeline.io.template import colin27
from hfcn.pipeline.locations.grid import grid_locations
from tests.support import with_random_classifiers


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    return with_random_classifiers(HFCN(*map(torch.from_numpy, grid_locations(colin27(), None)), classes=2)).eval()


def test_layer_shapes_are_those_of_the_paper(network):
    shapes, x = [], torch.rand(1, 1, 25, 25, 25)
    for layer in network.patch.convolutions.layers:
        x = layer(x)
        if isinstance(layer, nn.Conv3d | nn.MaxPool3d):
            shapes.append(tuple(x.shape[1:]))
    sizes = [(32, 22), (64, 20), (64, 10), (64, 8), (128, 6), (128, 3), (128, 1)]
    assert shapes == [(channels, n, n, n) for channels, n in sizes]


def test_every_level_scores_each_of_its_units(network):
    with torch.no_grad():
        logits = network(torch.rand(1, 120, 1, 25, 25, 25))
    assert {level: tuple(value.shape) for level, value in logits.items()} == {
        "patch": (1, 120, 2),
        "region": (1, 60, 2),
        "subject": (1, 1, 2),
    }


def test_parameter_counts_follow_from_the_paper(network):
    kernels = 4**3 * 32 + 3**3 * (32 * 64 + 64 * 64 + 64 * 128 + 128 * 128) + 128 * 64
    norm_and_classifier = 2 * 64 + 64 * 2 + 2
    expected = {
        "patch": kernels + 2 * (32 + 64 + 64 + 128 + 128) + norm_and_classifier,
        "region": 60 * (2**3 * 66 * 64 + norm_and_classifier),
        "subject": 60 * 66 * 64 + norm_and_classifier,
    }
    assert {name: sum(p.numel() for p in level.parameters()) for name, level in network.named_children()} == expected


def test_a_patch_gets_the_same_score_at_any_location(network):
    patches = torch.rand(1, 3, 1, 25, 25, 25)
    patches[0, 2] = patches[0, 0]
    logits = network.patch(patches)[1][0]
    torch.testing.assert_close(logits[2], logits[0])
    assert not torch.equal(logits[1], logits[0])


def test_the_batched_regions_equal_separate_dense_layers():
    members = torch.tensor([[1, 1, 0, 1], [0, 1, 1, 0]], dtype=torch.bool)
    level, inputs = with_random_classifiers(RegionLevel(members, 2, dropout=0.5)).eval(), torch.rand(3, 4, 66)
    _, logits = level(inputs)
    for region, links in enumerate([slice(0, 3), slice(3, 5)]):
        dense = inputs[:, members[region]].flatten(1) @ level.weight[links].flatten(0, 1)
        expected = (dense / (1 + 1e-5) ** 0.5).relu() @ level.class_weight[region] + level.class_bias[region]
        torch.testing.assert_close(logits[:, region], expected)


@pytest.mark.parametrize("patch_size", [15, 25, 35])
@pytest.mark.parametrize(("bfloat16", "tolerance"), [(False, 1e-5), (True, 2e-2)])
def test_inference_with_folded_batch_norm_gives_what_the_layers_give(patch_size, bfloat16, tolerance):
    torch.manual_seed(0)
    network = with_random_classifiers(HFCN(torch.zeros(70, 3), None, 2, patch_size=patch_size, width=0.125))
    for name, value in network.patch.state_dict().items():
        if value.ndim == 1:  # Negative scales too, which do not commute with pooling.
            value.uniform_(0.5 if "running_var" in name else -1, 1)
    patches = torch.rand(1, 70, 1, *[patch_size] * 3)
    plain = network.eval().patch.convolutions(patches)
    with torch.no_grad(), torch.autocast("cpu", enabled=bfloat16):
        folded = network.patch.convolutions(patches)
    assert plain.std(1).max() > 0
    torch.testing.assert_close(folded, plain, rtol=0, atol=tolerance * float(plain.detach().max()))


@pytest.mark.parametrize(("bfloat16", "least_cosine"), [(False, 0.99999), (True, 0.95)])
def test_the_fast_layout_has_the_gradient_of_plain_layers(bfloat16, least_cosine):
    torch.manual_seed(0)
    ours, plain = HFCN(torch.zeros(2, 3), None, 2).patch.convolutions, PlainNetwork(torch.ones(1, 2)).patch[:17]
    pairs = list(
        zip(*([part for part in layers if isinstance(part, nn.Conv3d)] for layers in (ours.layers, plain)), strict=True)
    )
    for own, theirs in pairs:
        theirs.weight.detach().copy_(own.weight)
    patches, direction = torch.rand(4, 2, 1, 25, 25, 25), torch.randn(8, 128)
    with torch.autocast("cpu", enabled=bfloat16):
        features = ours(patches).flatten(0, 1)
    for outputs in (features, plain(patches.flatten(0, 1)).flatten(1)):
        (outputs * direction).sum().backward()
    for own, theirs in pairs:
        assert torch.cosine_similarity(own.weight.grad.flatten(), theirs.weight.grad.flatten(), 0) > least_cosine
