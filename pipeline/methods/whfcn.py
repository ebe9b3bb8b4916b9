"""wH-FCN: the hierarchical network on anatomical landmarks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hfcn.pipeline.errors import HfcnError, require_range
from hfcn.pipeline.locations.descriptors import LATTICE_MM
from hfcn.pipeline.locations.landmarks import pick_landmarks
from hfcn.pipeline.locations.regions import nearest_regions
from hfcn.pipeline.locations.table import MAX_LOCATIONS
from hfcn.pipeline.methods.hfcn_method import HFCNMethod
from hfcn.pipeline.methods.hfcn_settings import HFCNModel
from hfcn.pipeline.methods.interface import Context, Example, Start
from hfcn.pipeline.methods.landmark_search import compare_groups, require_groups


@dataclass(frozen=True)
class LandmarkModel(HFCNModel):
    """The landmarks, the network and its training.

    Args:
        patches: The most landmarks to take, the best first.
        spacing_mm: The least distance between two landmarks. For 120 to fit in a brain, give 20.
        region_size: The patches in a region: a landmark and those nearest to it.
    """

    patches: int = 120
    spacing_mm: float = 25.0
    region_size: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("--model.patches", self.patches, 1, MAX_LOCATIONS)
        require_range("--model.spacing_mm", self.spacing_mm, LATTICE_MM, 100)
        require_range("--model.region_size", self.region_size, 1, 32)


class WHFCN(HFCNMethod):
    Model = LandmarkModel
    model: LandmarkModel

    def check(self, train_counts: Mapping[str, int], start: Start) -> None:
        super().check(train_counts, start)
        if start.model is None and start.locations_mm is None:
            require_groups(train_counts)

    def propose(self, train: Sequence[Example], context: Context) -> tuple[np.ndarray, np.ndarray]:
        most, spacing_mm = self.model.patches, self.model.spacing_mm
        if (given := context.start.locations_mm) is not None:
            centres_mm = np.array(given[:most])
            if len(given) > most:
                context.journal.note(f"Only the first {most} of {len(given)} locations are used; see --model.patches.")
        else:
            context.journal.note("Landmarks are found anew in each fold, from its training people.")
            self.maps["landmark_p"] = compare_groups(train, self.classes, context.template)
            centres_mm = pick_landmarks(self.maps["landmark_p"], most, spacing_mm)
            if not len(centres_mm):
                raise HfcnError("no landmark was found, as the training people's scans differ nowhere")
            if len(centres_mm) < most:
                context.journal.note(
                    f"Fold {context.fold} has {len(centres_mm)} landmarks: "
                    f"{most} do not fit at least {spacing_mm:g} mm apart."
                )
        return centres_mm, nearest_regions(centres_mm, self.model.region_size)

    def describe_locations(self) -> str:
        return (
            "Landmarks were found in each fold's training people, after Zhang et al. [@landmarks]: at template points "
            f"{LATTICE_MM} mm apart, histograms of local oriented energy were compared between the first and the last "
            "class by Hotelling's T² with a shrunk covariance, and local minima of the p-value were taken, best first "
            f"and at least {self.model.spacing_mm:g} mm apart."
        )


METHOD = WHFCN
