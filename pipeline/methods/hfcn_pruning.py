"""Judge every patch and region on the training people, and prune by what was found (H-FCN §4.3)."""

import pandas as pd
import torch

from hfcn.lightning_modules.patch_data import plain_batches
from hfcn.lightning_modules.ranks import joined, on_first, own_share
from hfcn.lightning_modules.statistics import patch_outputs
from hfcn.models.hfcn import HFCN
from hfcn.models.loss import chance_loss, unit_losses
from hfcn.models.pruning import links_to_keep, patch_effects, prune, refitted_logits
from hfcn.pipeline.io.tables import write_table
from hfcn.pipeline.locations.anatomy import anatomy
from hfcn.pipeline.locations.table import read_locations
from hfcn.pipeline.methods.hfcn_settings import Pruning
from hfcn.pipeline.methods.hfcn_training import StageRunner


def judge_places(network: HFCN, stages: StageRunner, pruning: Pruning | None) -> pd.DataFrame:
    """Give a row of `locations.tsv` for each patch and region. Without `pruning` all are kept.

    The verdict is stored: on another device a near tie could go the other way, under stages that are already trained.
    """
    verdict = stages.context.folder / "places.tsv"
    if not on_first(verdict.exists):
        outputs, labels = _patch_outputs(network, stages)
        on_first(lambda: write_table(verdict, _judge(network, outputs, labels, stages, pruning)))
    return on_first(lambda: read_locations(verdict))


def _patch_outputs(network: HFCN, stages: StageRunner) -> tuple[list[torch.Tensor], torch.Tensor]:
    """Score each training person once, on one rank or another. Give the features and logits, and the labels."""
    own = own_share(stages.train)
    outputs = patch_outputs(network.to(stages.device).eval(), plain_batches(own, network, 1))
    return [joined(part.cpu()) for part in outputs], joined(torch.tensor([scan.label for scan in own]))


@torch.no_grad()
def _judge(
    network: HFCN, outputs: list[torch.Tensor], labels: torch.Tensor, stages: StageRunner, pruning: Pruning | None
) -> pd.DataFrame:
    logits = network.cpu().from_patch_level(*outputs)
    if stages.model.pruning.refit:
        logits["patch"] = refitted_logits(outputs[0], labels, stages.class_weights)
    groups = {"patch": torch.eye(len(network.locations_mm), dtype=torch.bool)}
    if network.region is not None:
        groups["region"] = network.region.members
    losses = {level: unit_losses(logits[level], labels, stages.class_weights) for level in groups}
    kept, chance = _kept(groups, losses, pruning), chance_loss(labels, stages.class_weights)
    effects = patch_effects(network, *outputs).tolist()

    rows = []
    for level, members in groups.items():
        for number, (group, loss) in enumerate(zip(members, losses[level].tolist(), strict=True)):
            stays = bool(kept[level][number])
            centres_mm = network.locations_mm[group & kept["patch"] if stays else group].numpy()
            rows.append(
                {
                    "fold": stages.context.fold,
                    "level": level,
                    **dict(zip("xyz", centres_mm.mean(0), strict=True)),
                    "anatomy": anatomy(stages.context.template, centres_mm, network.patch_size),
                    "loss": loss,
                    "kept": stays,
                    "importance": max(1 - loss / chance, 0),
                    "effect": effects[number] if level == "patch" else None,
                    "size_mm": network.patch_size,
                    "patches": " ".join(map(str, group.nonzero()[:, 0].tolist())),
                }
            )
    return pd.DataFrame(rows)


def _kept(
    groups: dict[str, torch.Tensor], losses: dict[str, torch.Tensor], pruning: Pruning | None
) -> dict[str, torch.Tensor]:
    if pruning is None or not pruning.enabled:
        return {level: torch.ones(len(members), dtype=torch.bool) for level, members in groups.items()}
    if "region" not in groups:
        return {"patch": losses["patch"].argsort(stable=True).argsort() < pruning.patches}
    links = links_to_keep(
        groups["region"], losses["patch"], losses["region"], patches=pruning.patches, regions=pruning.regions
    )
    return {"patch": links.any(0), "region": links.any(1)}


def prune_to(network: HFCN, places: pd.DataFrame) -> HFCN:
    """Build the network of the places that `judge_places` kept."""
    kept = {level: torch.tensor(rows["kept"].tolist()) for level, rows in places.groupby("level")}
    return prune(network.cpu(), kept["patch"], kept.get("region"))
