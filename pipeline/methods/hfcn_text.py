"""H-FCN's part of a methods paragraph, written from the settings used and from what happened."""

import pandas as pd

from hfcn.lightning_modules.hfcn_stage import WEIGHT_DECAY
from hfcn.pipeline.methods.hfcn_settings import HFCNModel, PatchSettings
from hfcn.pipeline.methods.interface import Fitted

_STAGE_NAMES = {
    "initial": "the whole network",
    "patch": "the pruned network's patch level",
    "region": "its region level",
    "subject": "its subject level",
    "joint": "all levels of the pruned network together",
    "heat": "the heat-map network",
}
_COARSE = (
    "Unlike the published one, its patch level took voxels of 2 mm with their likeness to grey matter as a second "
    "channel, ended after the third convolution with an average over the patch, and centred that at each location. "
    "In training, its input was blurred, rescaled and given noise at random."
)
_VOTE = "A person's score was the mean over the levels of their sub-networks' mean logits."
_SHORTENING = ("max_steps", "max_time", "limit_train_batches", "limit_val_batches", "callbacks")


def describe_hfcn(model: HFCNModel, data: PatchSettings, fitted: Fitted, own_locations: str) -> str:
    locations = fitted.tables["locations"]
    from_pruned = fitted.start.model is not None and model.transferred == "pruned"
    if fitted.start.model is not None:
        network = "pruned" if from_pruned else "whole"
        source = f"Each fold took its locations and weights from the {network} network of an earlier run."
    elif fitted.start.locations_mm is not None:
        source = fitted.start.describe_locations()
    else:
        source = own_locations
    sentences = [
        source,
        _patches(model, fitted, locations),
        _network(model, locations),
        "" if from_pruned else _pruning(model, locations),
        _heat(model, locations) if model.heat_maps else "",
        _training(model, data, fitted, from_pruned),
    ]
    return " ".join(filter(None, sentences))


def _counted(counts: pd.Series, noun: str) -> str:
    span = str(counts.min()) if counts.nunique() == 1 else f"{counts.min()} to {counts.max()}"
    return f"{span} {noun}" + ("" if span == "1" else "es" if noun.endswith("patch") else "s")


def _per_fold(locations: pd.DataFrame, level: str) -> pd.Series:
    return locations[locations["level"] == level].groupby("fold").size()


def _patches(model: HFCNModel, fitted: Fitted, locations: pd.DataFrame) -> str:
    count = _counted(_per_fold(locations, "patch"), "location")
    where = "at the corresponding points" if model.correspondence else "at the same coordinates"
    cerebellum = "with the cerebellum removed and " if fitted.template.label_names else ""
    scaled = "divided by their 90th percentile"
    if model.coarse:
        scaled = "mapped piecewise linearly so that their 2nd, 35th and 80th percentiles lay at 0, 0.55 and 1"
    return (
        f"For {count}, patches of {model.patch_size}³ voxels were cut {where} of each affinely aligned scan, "
        f"{cerebellum}with intensities {scaled}."
    )


def _network(model: HFCNModel, locations: pd.DataFrame) -> str:
    width = "" if model.width == 1 else f", with {model.width:g} times the published number of channels"
    network = f"They were classified by a hierarchical fully convolutional network [@hfcn]{width}"
    changes = f" {_COARSE}" * model.coarse + f" {_VOTE}" * model.vote
    if not model.hierarchy:
        return f"{network}, without its region level.{changes}"
    sizes = _counted(locations.query("level == 'region'")["patches"].str.split().str.len(), "neighbouring patch")
    return f"{network}, in {_counted(_per_fold(locations, 'region'), 'region')} of {sizes}.{changes}"


def _pruning(model: HFCNModel, locations: pd.DataFrame) -> str:
    if not model.pruning.enabled:
        return "The network was not pruned."
    kept = locations[locations["kept"]]
    limits, left = f"{model.pruning.patches} patches", _counted(_per_fold(kept, "patch"), "patch")
    if model.hierarchy:
        limits += f" and {model.pruning.regions} regions"
        left += f" in {_counted(_per_fold(kept, 'region'), 'region')}"
    refit = " (for patches, with their shared classifier refitted to convergence)" if model.pruning.refit else ""
    return f"It was pruned to the {limits} with the lowest loss on the training people{refit}, which left {left}."


def _heat(model: HFCNModel, locations: pd.DataFrame) -> str:
    all_kept = _per_fold(locations[locations["kept"]], "patch").max() <= model.pruning.patches
    patches = "kept patches" if all_kept else f"best {model.pruning.patches} patches"
    return f"Voxel heat maps are class activation maps [@cam] of a second network, without pooling, on the {patches}."


def _training(model: HFCNModel, data: PatchSettings, fitted: Fitted, from_pruned: bool) -> str:
    run = {
        "initial": not from_pruned,
        **dict.fromkeys(["patch", "subject", "joint"], model.pruning.enabled),
        "region": model.pruning.enabled and model.hierarchy,
        "heat": model.heat_maps,
    }
    stages = []
    for name, title in _STAGE_NAMES.items():
        if run[name] and (stage := getattr(model.stages, name)).epochs:
            rate = f" at a learning rate of {stage.lr:g}" if stage.lr else ""
            stages.append(f"{title} ({fitted.trainer.get('max_epochs') or stage.epochs}{rate})")
    if not stages:
        return "The network was not trained further."
    changed = [f"{name} {value}" for name in _SHORTENING if (value := fitted.trainer.get(name)) not in (None, -1)]
    choice = "the epoch with the lowest validation loss"
    if not fitted.choosing_folds or fitted.trainer.get("limit_val_batches") == 0:
        choice = "its last epoch"
    elif fitted.choosing_folds < 1:
        choice += " where a fold had enough validation people, else its last"
    weights = f"{model.patch_loss_weight:g}:" + (f"{model.region_loss_weight:g}:" if model.hierarchy else "") + "1"
    optimiser = "Adam, a learning rate of"
    if model.one_cycle:
        optimiser = f"AdamW (weight decay {WEIGHT_DECAY:g}), a one-cycle learning rate of up to"
    scaled = f", scaled by up to {data.scale * 100:g}%" if data.scale else ""
    views = ""
    if data.frozen_views and model.pruning.enabled:
        views = (
            f", in {_counted(pd.Series([data.frozen_views]), 'fixed draw')} a person while the patch level was frozen"
        )
    return (
        f"Training minimised the {'class-weighted ' if model.class_weights else ''}cross-entropy (levels weighted "
        f"{weights}) with {optimiser} {model.lr:g}, batches of {data.batch_size} and dropout of "
        f"{model.dropout:g}. Patches were shifted by up to {data.shift} voxels{scaled} "
        f"and mirrored with probability {data.mirror:g}{views}. The stages, with their epochs, were {', '.join(stages)}"
        f"{', under the trainer settings ' + ', '.join(changed) if changed else ''}. Each kept {choice}."
    )
