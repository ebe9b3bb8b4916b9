"""H-FCN's part of a methods paragraph, written from the settings used and from what happened."""

import pandas as pd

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
_SHORTENING = ("max_steps", "max_time", "limit_train_batches", "min_epochs", "min_steps", "accumulate_grad_batches")
_TRAINER_DEFAULTS = {"max_steps": -1, "accumulate_grad_batches": 1}


def describe_hfcn(model: HFCNModel, data: PatchSettings, fitted: Fitted, own_locations: str) -> str:
    assert fitted.locations is not None
    from_pruned = fitted.start.model is not None and model.transferred == "pruned"
    if fitted.start.model is not None:
        network = "pruned" if from_pruned else "whole"
        source = f"Each fold took its locations and weights from the {network} network of an earlier run."
    elif fitted.start.locations_mm is not None:
        source = "Locations were given in advance."
    else:
        source = own_locations
    sentences = [
        source,
        _patches(model, fitted, fitted.locations),
        _network(model, fitted.locations),
        "" if from_pruned else _pruning(model, fitted.locations),
        _heat(model) if model.heat_maps else "",
        _training(model, data, fitted, from_pruned),
    ]
    return " ".join(filter(None, sentences))


def _span(counts: pd.Series) -> str:
    return str(counts.min()) if counts.nunique() == 1 else f"{counts.min()} to {counts.max()}"


def _per_fold(locations: pd.DataFrame, condition: str) -> str:
    return _span(locations.query(condition).groupby("fold").size())


def _patches(model: HFCNModel, fitted: Fitted, locations: pd.DataFrame) -> str:
    count = _per_fold(locations, "level == 'patch'")
    where = "carried to each person" if model.correspondence else "at the same coordinates in everyone"
    cerebellum = "with the cerebellum removed and " if fitted.template.label_names else ""
    return (
        f"At {count} locations, {where}, patches of {model.patch_size}³ voxels were cut from the affinely aligned "
        f"scan, {cerebellum}with intensities divided by their 90th percentile."
    )


def _network(model: HFCNModel, locations: pd.DataFrame) -> str:
    width = "" if model.width == 1 else f", with {model.width:g} times the published number of channels"
    network = f"They were classified by a hierarchical fully convolutional network [@hfcn]{width}"
    if not model.hierarchy:
        return f"{network}, without its region level."
    regions = locations.query("level == 'region'")
    sizes = _span(regions["patches"].str.split().str.len())
    return f"{network}, in {_span(regions.groupby('fold').size())} regions of {sizes} neighbouring patches."


def _pruning(model: HFCNModel, locations: pd.DataFrame) -> str:
    if not model.pruning.enabled:
        return "The network was not pruned."
    limits, left = f"{model.pruning.patches} patches", _per_fold(locations, "kept and level == 'patch'") + " patches"
    if model.hierarchy:
        limits += f" and {model.pruning.regions} regions"
        left += " in " + _per_fold(locations, "kept and level == 'region'") + " regions"
    refit = " (for patches, with their shared classifier refitted to convergence)" if model.pruning.refit else ""
    return f"It was pruned to the {limits} with the lowest loss on the training people{refit}, which left {left}."


def _heat(model: HFCNModel) -> str:
    patches = "kept patches" if model.pruning.enabled else f"best {model.pruning.patches} patches"
    return (
        f"Voxel heat maps are the class activation maps [@cam] of a second network, without pooling, on the {patches}."
    )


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
    changed = [
        f"{name} {value}"
        for name in _SHORTENING
        if (value := fitted.trainer.get(name)) not in (None, _TRAINER_DEFAULTS.get(name))
    ]
    choice = {0.0: "its last epoch", 1.0: "the epoch with the lowest validation loss"}.get(
        fitted.choosing_folds,
        "the epoch with the lowest validation loss where a fold had enough validation people, else its last",
    )
    weights = f"{model.patch_loss_weight:g}:" + (f"{model.region_loss_weight:g}:" if model.hierarchy else "") + "1"
    return (
        f"Training minimised the {'class-weighted ' if model.class_weights else ''}cross-entropy (levels weighted "
        f"{weights}) with Adam, a learning rate of {model.lr:g}, batches of {data.batch_size} and dropout of "
        f"{model.dropout:g}. Patches were shifted by up to {data.shift} voxels, scaled by up to {data.scale * 100:g}% "
        f"and mirrored with probability {data.mirror:g}. The stages, with their epochs, were {', '.join(stages)}"
        f"{', under the trainer settings ' + ', '.join(changed) if changed else ''}. Each kept {choice}."
    )
