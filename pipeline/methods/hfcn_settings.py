"""H-FCN's settings. The defaults are the paper's recipe (§4.3, §4.4)."""

from dataclasses import dataclass, field
from typing import Literal

from hfcn.pipeline.errors import require_range
from hfcn.pipeline.methods.patch_training import Batches


@dataclass(frozen=True)
class Stage:
    """One stage of training.

    Args:
        epochs: 0 skips the stage. --trainer.max_epochs replaces any other number.
        lr: Replaces --model.lr in this stage.
    """

    epochs: int = 100
    lr: float | None = None

    def __post_init__(self) -> None:
        require_range("a stage's epochs", self.epochs, 0)
        if self.lr is not None:
            require_range("a stage's lr", self.lr, 1e-12)


@dataclass(frozen=True)
class Stages:
    """The stages, in order. Pruning follows the first.

    Args:
        initial: All levels of the whole network.
        patch: The pruned network's patch level.
        region: Its region level.
        subject: Its subject level.
        joint: All its levels.
        heat: The network that makes heat maps, if --model.heat_maps is true.
    """

    initial: Stage = field(default_factory=Stage)
    patch: Stage = field(default_factory=Stage)
    region: Stage = field(default_factory=Stage)
    subject: Stage = field(default_factory=Stage)
    joint: Stage = field(default_factory=Stage)
    heat: Stage = field(default_factory=Stage)

    def __post_init__(self) -> None:
        require_range("--model.stages.initial.epochs", self.initial.epochs, 1)


@dataclass(frozen=True)
class Pruning:
    """How much of the network may stay.

    Args:
        enabled: false keeps the whole network as the first stage leaves it.
        patches: The number of best patches.
        regions: The number of best regions.
        refit: Take patch losses after fitting their shared classifier to convergence. false takes them as trained.
    """

    enabled: bool = True
    patches: int = 20
    regions: int = 10
    refit: bool = True

    def __post_init__(self) -> None:
        require_range("--model.pruning.patches", self.patches, 1)
        require_range("--model.pruning.regions", self.regions, 1)


@dataclass(frozen=True)
class HFCNModel:
    """The network and its training.

    Args:
        lr: Adam's learning rate.
        width: Scales the channels of Conv1 to Conv5.
        dropout: After Conv6, Conv_R and Conv_S.
        patch_loss_weight: The patch term's weight, beside 1 for the subject's.
        region_loss_weight: The region term's weight.
        class_weights: Let uneven classes count alike in the loss.
        patch_size: The side of a patch in voxels, which are millimetres.
        correspondence: false cuts patches at the same coordinates in every aligned scan, without its warp.
        hierarchy: false has no regions: patches feed the subject level.
        transfer: Which network of --init_from to go on from: the pruned one, or the whole one, to be pruned anew.
        heat_maps: Train a second network for voxel heat maps. It costs about 23 times as much a patch.
        coarse: Take hfcn-plus's patch level, on standardised tissues and with changes as by other scanners.
        vote: Score a person by the mean of all levels, in place of the subject level alone.
        one_cycle: Train each stage with AdamW, at a rate that rises to --model.lr and falls to 0.
    """

    lr: float = 1e-3
    width: float = 1.0
    dropout: float = 0.5
    patch_loss_weight: float = 1.0
    region_loss_weight: float = 1.0
    class_weights: bool = True
    patch_size: int = 25
    correspondence: bool = True
    hierarchy: bool = True
    transfer: Literal["pruned", "whole"] = "pruned"
    heat_maps: bool = True
    coarse: bool = False
    vote: bool = False
    one_cycle: bool = False
    pruning: Pruning = field(default_factory=Pruning)
    stages: Stages = field(default_factory=Stages)

    def __post_init__(self) -> None:
        require_range("--model.lr", self.lr, 1e-12)
        require_range("--model.width", self.width, 0.03, 4)
        require_range("--model.dropout", self.dropout, 0, 0.95)
        require_range("--model.patch_loss_weight", self.patch_loss_weight, 0)
        require_range("--model.region_loss_weight", self.region_loss_weight, 0)
        require_range("--model.patch_size", self.patch_size, 15, 45)
        if self.heat_maps:
            require_range("with --model.heat_maps true, --model.stages.heat.epochs", self.stages.heat.epochs, 1)

    @property
    def transferred(self) -> str:
        """Name the ancestor's network that --init_from goes on from."""
        return "pruned" if self.transfer == "pruned" and self.pruning.enabled else "initial"


@dataclass(frozen=True)
class PatchSettings(Batches):
    """Batches and augmentation.

    Args:
        statistics_people: The most training people from whom batch-norm statistics are recomputed.
        frozen_views: While the patch level is frozen, put each person through it in only this many augmentations, and
            keep its outputs. By default every epoch has new ones.
    """

    statistics_people: int = 50
    frozen_views: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("--data.statistics_people", self.statistics_people, 2)
        if self.frozen_views is not None:
            require_range("--data.frozen_views", self.frozen_views, 1, 100)
