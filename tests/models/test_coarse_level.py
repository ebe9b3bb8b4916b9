import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from hfcn.lightning_modules.statistics import recompute_statistics
from hfcn.models.coarse_level import as_by_another_scanner
from hfcn.models.hfcn import HFCN
from hfcn.models.pruning import prune
from tests.support import with_random_classifiers


@pytest.fixture
def settled():
    """A network whose statistics come from people in whom each of three locations has a brightness of its own."""
    torch.manual_seed(0)
    network = with_random_classifiers(HFCN(torch.rand(3, 3), None, 2, patch_size=26, width=0.125, coarse=True))
    patches = torch.rand(6, 3, 1, 26, 26, 26) * torch.tensor([0.4, 1, 2]).view(3, 1, 1, 1, 1)
    recompute_statistics(network, network.levels, [[patches, None]])
    return network, patches


@torch.no_grad()
def test_each_location_is_measured_against_its_own_mean(settled):
    network, patches = settled
    centred = network.patch.pooled(patches)
    assert centred.mean(0).abs().max() < 0.1 * centred.std()


@torch.no_grad()
def test_a_score_depends_on_neither_chance_nor_company_nor_pruning(settled):
    network, patches = settled
    whole, kept = network(patches)["patch"], torch.tensor([False, True, True])
    torch.testing.assert_close(network(patches[:1])["patch"], whole[:1], atol=1e-3, rtol=0)
    torch.testing.assert_close(
        prune(network, kept, None).eval()(patches[:, kept])["patch"], whole[:, kept], atol=1e-3, rtol=0
    )


@torch.no_grad()
def test_a_vote_is_the_mean_of_the_levels(settled):
    network, patches = settled
    plain = network(patches)
    voting = HFCN.from_state(network.state_dict(), **network.options | {"vote": True}).eval()
    by_hand = (plain["patch"].sum(1) / 3 + plain["subject"][:, 0]) / 2
    torch.testing.assert_close(voting(patches)[voting.deciding_level][:, 0], by_hand)
    torch.testing.assert_close(voting(patches)["subject"], plain["subject"])


@given(st.integers(0, 1000))
def test_another_scanner_keeps_the_amount_of_tissue_and_its_place(seed):
    torch.manual_seed(seed)
    patches = torch.zeros(2, 3, 13, 13, 13)
    patches[:, :, 2:6, 4:9, 7:12] = 1
    changed = as_by_another_scanner(patches)
    assert not changed.equal(patches)
    torch.testing.assert_close(changed.sum((2, 3, 4)), patches.sum((2, 3, 4)), rtol=0.08, atol=0)
    assert float(changed.sum((0, 1, 3, 4)) @ torch.arange(13.0) / changed.sum()) == pytest.approx(3.5, abs=0.02)
