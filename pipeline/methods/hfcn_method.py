"""What wH-FCN and nH-FCN share: everything but where their patches lie."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch

from hfcn.lightning_modules.patch_data import Scan
from hfcn.lightning_modules.ranks import on_first
from hfcn.lightning_modules.seeds import derive_seed
from hfcn.models.heat_network import HeatNetwork
from hfcn.models.hfcn import HFCN
from hfcn.models.loss import weights_of_classes
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.io.volume import Volume
from hfcn.pipeline.locations.table import AXES
from hfcn.pipeline.methods.hfcn_pruning import judge_places, prune_to
from hfcn.pipeline.methods.hfcn_settings import HFCNModel, PatchSettings
from hfcn.pipeline.methods.hfcn_text import describe_hfcn
from hfcn.pipeline.methods.hfcn_training import StageRunner
from hfcn.pipeline.methods.interface import (
    MIN_VAL_PEOPLE,
    MIN_VAL_PER_CLASS,
    Context,
    Evidence,
    Example,
    Explanation,
    Findings,
    Fitted,
    Method,
    Record,
    Start,
    can_choose,
)
from hfcn.pipeline.methods.patch_evidence import (
    centres_in_scan,
    heat_map,
    level_probabilities,
    patch_findings,
    patch_log_odds,
)
from hfcn.pipeline.methods.prepared import keep_prepared, scan_of
from hfcn.pipeline.methods.weights import load_arrays, load_weights, save_arrays, save_weights

_PAPERS_PATCHES, _GFLOP_PER_PATCH, _HEAT_COST = 120, 3.4, 23
_COARSE_COST = 0.2
_PEOPLE_FOR_CENTRES = 25
_NOT_TRANSFERABLE = ("width", "patch_size", "hierarchy", "correspondence", "coarse")


@dataclass(frozen=True)
class _Centres:
    """Each patch's log-odds halfway between the classes. The classifier that all share leans at most places."""

    log_odds: np.ndarray


class HFCNMethod(Method):
    """Holds the `initial` network, the `pruned` one, or both. The last of them diagnoses."""

    Data = PatchSettings
    family = "hfcn"
    on_patches = True
    evidence_means = (
        "The log-odds that each patch gives alone, measured from halfway between the training people's classes, "
        "under the name of the region that fills most of it."
    )
    space: ClassVar[tuple[str, ...]] = ("model.lr=1e-4..3e-3 log", "model.dropout=0.2..0.7")
    model: HFCNModel
    data: PatchSettings
    locations: pd.DataFrame

    def __init__(self, classes: int, model: Any, data: Any) -> None:
        super().__init__(classes, model, data)
        self.networks: dict[str, HFCN] = {}
        self.heat: HeatNetwork | None = None
        self.maps: dict[str, Volume] = {}

    @abstractmethod
    def propose(self, train: Sequence[Example], context: Context) -> tuple[np.ndarray, np.ndarray]:
        """Give the patches' centres, `(P, 3)` template millimetres, and each region's patches, `(R, P)` booleans."""

    @abstractmethod
    def describe_locations(self) -> str:
        """Say how `propose` finds locations of its own."""

    def check(self, train_counts: Mapping[str, int], start: Start) -> None:
        if start.model is None:
            return
        for name in _NOT_TRANSFERABLE:
            if (theirs := start.settings[name]) != getattr(self.model, name):
                raise InputError(f"the run of --init_from has --model.{name} {theirs}. Give this run the same.")
        if not _weights(Path(start.model), self.model.transferred).exists():
            wanted, other = ("whole", "pruned") if self.model.transferred == "initial" else ("pruned", "whole")
            raise InputError(
                f"the run of --init_from has no {wanted} network. Go on from its {other} one: see --model.transfer."
            )

    def gflop_per_person(self, epochs: int | None) -> float:
        model, patches = self.model, getattr(self.model, "patches", _PAPERS_PATCHES)
        kept = min(model.pruning.patches, patches)
        costs: dict[str, float] = dict.fromkeys(["patch", "region", "subject", "joint"], kept * model.pruning.enabled)
        costs = {
            name: cost * (_COARSE_COST if model.coarse else 1) for name, cost in (costs | {"initial": patches}).items()
        }
        costs["heat"] = _HEAT_COST * kept * model.heat_maps
        steps = sum(cost * (epochs or getattr(model.stages, name).epochs) for name, cost in costs.items())
        # A narrow network uses the machine less well, so time falls more slowly than its arithmetic.
        return _GFLOP_PER_PATCH * model.width**1.5 * (model.patch_size / 25) ** 3 * steps

    def prepare(self, records: Sequence[Record], executor: Executor) -> None:
        """A lone scan is made ready for a quick answer. Many are not, as each takes 20 MB until it is scored."""
        if len(records) == 1:
            self._scan(records[0]).load()

    def prepare_training(self, records: Sequence[Record], start: Start, executor: Executor) -> None:
        keep_prepared(records, executor, standard=self.model.coarse)

    def fit(self, train: Sequence[Example], val: Sequence[Example], context: Context) -> None:
        stages = self._stage_runner(train, val, context)
        name, network = self._first_network(train, context)
        self.networks = {name: network}
        if name == "initial":
            stages.run("initial", network)
            self.locations = judge_places(network, stages, self.model.pruning)
            if self.model.pruning.enabled:
                network = self.networks["pruned"] = prune_to(network, self.locations)
                stages.settle(network, network.levels[1:])  # They have lost inputs.
        if "pruned" in self.networks:
            for stage in (*network.levels, "joint"):
                stages.run(stage, network)
        if name == "pruned":
            self.locations = judge_places(network, stages, None)
        self._centres = _Centres(on_first(lambda: _between_classes(network, stages.train, self.classes)))
        if self.model.heat_maps:
            patches = self._kept_patches.nsmallest(self.model.pruning.patches, "loss")
            torch.manual_seed(derive_seed(context.seed, "heat"))
            self.heat = self._heat_network(torch.tensor(patches[AXES].to_numpy()))
            stages.run("heat", self.heat)

    def _stage_runner(self, train: Sequence[Example], val: Sequence[Example], context: Context) -> StageRunner:
        if not (choose_best := can_choose([example.label for example in val], self.classes)):
            context.journal.note(
                f"Each stage keeps its last epoch: choosing one takes {MIN_VAL_PEOPLE} validation people, "
                f"{MIN_VAL_PER_CLASS} in every class."
            )
        labels = torch.tensor([example.label for example in train])
        weights = weights_of_classes(labels, self.classes, balance=self.model.class_weights)
        train_scans, val_scans = (list(map(self._scan, side)) for side in (train, val))
        return StageRunner(self.model, self.data, context, train_scans, val_scans, weights, choose_best)

    def _first_network(self, train: Sequence[Example], context: Context) -> tuple[str, HFCN]:
        if context.start.model is not None:
            context.journal.note("The model brings its own patches and regions, so no setting for them is used.")
            return self.model.transferred, self._read(Path(context.start.model), self.model.transferred)
        centres_mm, members = map(torch.from_numpy, on_first(lambda: self.propose(train, context)))
        torch.manual_seed(context.seed)
        return "initial", HFCN(centres_mm, members if self.model.hierarchy else None, self.classes, **self._options)

    @property
    def _options(self) -> dict[str, Any]:
        return {name: getattr(self.model, name) for name in ("patch_size", "width", "dropout", "coarse", "vote")}

    def _heat_network(self, centres_mm: torch.Tensor) -> HeatNetwork:
        return HeatNetwork(centres_mm, self.classes, patch_size=self.model.patch_size, width=self.model.width)

    def _read(self, folder: Path, name: str) -> HFCN:
        return HFCN.from_state(load_weights(_weights(folder, name)), **self._options)

    def _scan(self, source: Example | Record) -> Scan:
        return scan_of(source, warped=self.model.correspondence, standard=self.model.coarse)

    @property
    def _kept_patches(self) -> pd.DataFrame:
        return self.locations.query("level == 'patch' and kept")

    @property
    def _final(self) -> str:
        return "pruned" if self.model.pruning.enabled else "initial"

    def predict(self, records: Sequence[Record]) -> np.ndarray:
        network = self.networks[self._final]
        return np.concatenate(
            [level_probabilities(network, self._scan(each))[network.deciding_level] for each in records]
        )

    def evidence(self, record: Record) -> Evidence:
        scan = self._scan(record)
        parts = {
            f"{name}/{level}": probabilities
            for name, network in self.networks.items()
            for level, probabilities in level_probabilities(network, scan).items()
        }
        centres_mm = centres_in_scan(self.networks[self._final], scan)
        heat = None
        if self.heat:
            heat, parts["heat/patch"] = heat_map(self.heat, scan)
        return Evidence(parts, self._kept_patches["patches"].tolist(), centres_mm, parts[f"{self._final}/patch"], heat)

    def findings(self, record: Record) -> Findings:
        scan, network = self._scan(record), self.networks[self._final]
        evidence = patch_log_odds(network, scan) - self._centres.log_odds
        regions, patches = patch_findings(network, scan, record.template, evidence)
        return Findings(regions, ({"heat": heat_map(self.heat, scan)[0]} if self.heat else {}) | {"patches": patches})

    def save(self, folder: Path) -> None:
        save_arrays(_weights(folder, "centres"), self._centres)
        for name, network in self.networks.items():
            save_weights(_weights(folder, name), network)
        if self.heat:
            save_weights(_weights(folder, "heat"), self.heat)

    def load(self, folder: Path) -> Self:
        self.networks = {self._final: self._read(folder, self._final)}
        self._centres = load_arrays(_weights(folder, "centres"), _Centres)
        if self.model.heat_maps:
            state = load_weights(_weights(folder, "heat"))
            self.heat = self._heat_network(state["locations_mm"])
            self.heat.load_state_dict(state)
        return self

    def explain(self, records: Sequence[Record]) -> Explanation:
        return Explanation({"locations": self.locations}, self.maps)

    def describe(self, fitted: Fitted) -> str:
        return describe_hfcn(self.model, self.data, fitted, self.describe_locations())


def _between_classes(network: HFCN, train: Sequence[Scan], classes: int) -> np.ndarray:
    groups = ([scan for scan in train if scan.label == label][:_PEOPLE_FOR_CENTRES] for label in (0, classes - 1))
    return np.mean([np.mean([patch_log_odds(network, scan) for scan in group], axis=0) for group in groups], axis=0)


def _weights(folder: Path, network: str) -> Path:
    return folder / f"{network}.safetensors"
