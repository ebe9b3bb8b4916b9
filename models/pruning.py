"""Cut the network down to its informative patches and regions (H-FCN §4.3)."""

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from hfcn.models.hfcn import HFCN
from hfcn.models.patch_level import FEATURES


def refitted_logits(features: Tensor, labels: Tensor, class_weights: Tensor) -> Tensor:
    """Score patches as their shared classifier would if its training had converged. The network is left as it is.

    Where few patches hold evidence, their gradient drowns in that of the others. The levels above learn to use such a
    patch long before Class_P does, which may even read it backwards and so rank it last.

    Args:
        features: The patch level's, `(N, P, 64)`.
        labels: `(N,)`.
        class_weights: `(C,)`.

    Returns:
        `(N, P, C)`.
    """
    rows = features.flatten(0, 1).double().numpy()
    classifier = LogisticRegression(class_weight=dict(enumerate(class_weights.tolist())), max_iter=1000)
    classifier.fit(rows, labels.repeat_interleave(features.shape[1]).numpy())
    probabilities = torch.from_numpy(classifier.predict_proba(rows)).float()
    return probabilities.clamp(min=1e-30).log().unflatten(0, features.shape[:2])


def links_to_keep(
    members: Tensor, patch_losses: Tensor, region_losses: Tensor, *, patches: int, regions: int
) -> Tensor:
    """Follow the paper's three steps.

    Args:
        members: Which patches each region holds, `(R, P)` booleans.
        patch_losses: On the training people, `(P,)`.
        region_losses: On the training people, `(R,)`.
        patches: How many of the best patches may stay.
        regions: How many of the best regions may stay.

    Returns:
        The part of `members` that stays.
    """
    best_regions = region_losses.argsort(stable=True)[:regions]
    kept = torch.zeros_like(members)
    kept[best_regions] = members[best_regions]

    ranking = patch_losses.argsort(stable=True)
    if not kept[:, ranking[:patches]].any():
        # The paper's rule would leave nothing, so rank only the patches of the best regions.
        ranking = ranking[kept.any(0)[ranking]]
    kept &= torch.isin(torch.arange(members.shape[1]), ranking[:patches])

    for region in best_regions.flip(0):  # Worst first, so that the better of two equal regions stays.
        holders = (kept | ~kept[region]).all(1)
        if holders.sum() > 1:
            kept[region] = False
    return kept


def prune(network: HFCN, patches: Tensor, regions: Tensor | None) -> HFCN:
    """Build the smaller network that has only these patches and regions, as booleans, with their trained weights."""
    state = network.state_dict()
    state["locations_mm"] = network.locations_mm[patches]
    for name in state.keys() & {"patch.centre.running_mean", "patch.centre.running_var"}:
        state[name] = state[name].view(len(patches), -1)[patches].flatten()
    if network.region is not None and regions is not None:
        members = network.region.members
        state["region.members"] = members[regions][:, patches]
        state["region.weight"] = state["region.weight"][(regions[:, None] & patches)[members]]
        for name in ("class_weight", "class_bias"):
            state[f"region.{name}"] = state[f"region.{name}"][regions]
        for name in ("weight", "bias", "running_mean", "running_var"):
            state[f"region.norm.{name}"] = state[f"region.norm.{name}"][regions.repeat_interleave(FEATURES)]
    inputs = (patches if regions is None else regions).repeat_interleave(FEATURES + network.classes)
    state["subject.layer.weight"] = state["subject.layer.weight"][:, inputs]
    return HFCN.from_state(state, **network.options)


@torch.no_grad()
def patch_effects(network: HFCN, features: Tensor, logits: Tensor) -> Tensor:
    """Measure how far each patch moves the subjects' scores, which a patch's own loss shows only noisily.

    Args:
        network: In eval mode.
        features: The patch level's, `(N, P, 64)`.
        logits: The patch level's, `(N, P, C)`.

    Returns:
        The mean absolute change in the last class's probability when a patch's output is replaced by its mean over
        the subjects, `(P,)`.
    """

    def scores(*outputs: Tensor) -> Tensor:
        return network.from_patch_level(*outputs)[network.deciding_level].softmax(-1)[:, 0, -1]

    whole = scores(features, logits)
    masks = torch.eye(features.shape[1], dtype=torch.bool, device=features.device)[:, :, None]
    without = [scores(features.mean(0).where(mask, features), logits.mean(0).where(mask, logits)) for mask in masks]
    return (torch.stack(without) - whole).abs().mean(1)
