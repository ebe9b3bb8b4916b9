"""hfcn-plus: nH-FCN with other defaults, which `docs/hfcn-plus.md` explains."""

from dataclasses import dataclass, field, fields

from hfcn.pipeline.methods.hfcn_settings import PatchSettings, Pruning, Stage, Stages
from hfcn.pipeline.methods.nhfcn import NHFCN, GridModel


@dataclass(frozen=True)
class PlusModel(GridModel):
    """The grid, the network and its training."""

    lr: float = 3e-3
    width: float = 0.25
    patch_size: int = 26
    coarse: bool = True
    vote: bool = True
    one_cycle: bool = True
    pruning: Pruning = field(default_factory=lambda: Pruning(enabled=False))
    stages: Stages = field(default_factory=lambda: Stages(*(Stage(epochs=20) for _ in fields(Stages))))


@dataclass(frozen=True)
class PlusBatches(PatchSettings):
    """Batches and augmentation."""

    scale: float = 0.0


class HFCNPlus(NHFCN):
    Model, Data = PlusModel, PlusBatches
    family = ""


METHOD = HFCNPlus
