"""VBM: grey-matter density voxel by voxel, selection by a t-test, and a linear SVM (H-FCN §5.2)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from hfcn.pipeline.errors import InputError, ScanError, require_each, require_range
from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.features.density import LATTICE_MM, density_lattice
from hfcn.pipeline.io.template import Template
from hfcn.pipeline.io.volume import Volume
from hfcn.pipeline.locations.anatomy import region_names
from hfcn.pipeline.methods.interface import Context, Example, Fitted, Record, Start
from hfcn.pipeline.methods.kept import keep_side_by_side, kept_paths
from hfcn.pipeline.methods.linear_method import LinearMethod, Tuning

_WAY_OUT = "To leave it out, fail it with hfcn preprocess --overrule."
_CUBE_MM = 25
"""A voxel's evidence is tiny. Maps show that of a cube of this side that is like it throughout."""


@dataclass(frozen=True)
class VBMModel(Tuning):
    """The maps, the selection among their voxels, and the SVM.

    Args:
        tissue_mm: The grid on which tissue is segmented.
        fwhm_mm: Of the smoothing.
        shares: Of the voxels to keep, the greatest t first. Cross-validation in the training people chooses one.
    """

    tissue_mm: float = 1.5
    fwhm_mm: float = 8.0
    shares: tuple[float, ...] = (0.01, 0.05, 0.25)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("--model.tissue_mm", self.tissue_mm, 1, 3)
        require_range("--model.fwhm_mm", self.fwhm_mm, 4, 20)
        require_each("--model.shares", self.shares, 1e-4, 1)


class VBM(LinearMethod):
    Model = VBMModel
    space: ClassVar[tuple[str, ...]] = ("model.fwhm_mm=4|8|12",)
    evidence_means = "What a region's grey matter adds to the log-odds, against the training people's mean."
    reliance_means = (
        f"The log-odds that a cube of {_CUBE_MM} mm would add if it were one standard deviation from its mean."
    )
    model: VBMModel

    def check(self, train_counts: Mapping[str, int], start: Start) -> None:
        if start.model is not None or start.locations_mm is not None:
            raise InputError("vbm takes neither --init_from nor --locations_from.")

    @property
    def _kept_as(self) -> str:
        return f"grey{self.model.tissue_mm:g}s{self.model.fwhm_mm:g}"

    def prepare(self, records: Sequence[Record], executor: Executor) -> None:
        """ANTs repeats its results only in the pool's processes. A scan that fails there fails again in `vector`."""
        self._segment(records, executor)

    def _segment(self, records: Sequence[Record], executor: Executor) -> list[Exception]:
        name, function = self._kept_as, "hfcn.pipeline.methods.vbm_maps:keep_density"
        return keep_side_by_side(function, name, records, executor, name, self.model.tissue_mm, self.model.fwhm_mm)

    def vector(self, record: Record) -> np.ndarray:
        (path,) = kept_paths(record.files, record.cache, self._kept_as, 1)
        for error in [] if path.exists() else self._segment([record], Executor()):
            raise ScanError(f'the scan of "{record.participant_id}" cannot be segmented: {error}. {_WAY_OUT}')
        return np.load(path, mmap_mode="r")

    def select(self, train: Sequence[Example], context: Context) -> list[np.ndarray]:
        """Rank voxels by the share of their variance that lies between the classes, which is to rank them by t or F."""
        sums, squares = np.zeros((self.classes, int(density_lattice(context.template).data.sum()))), 0.0
        for example in train:
            values = self.vector(example.record).astype(float)
            sums[example.label] += values
            squares += values**2
        counts, overall = np.bincount([example.label for example in train]), sums.sum(0) ** 2 / len(train)
        explained = ((sums**2 / counts[:, None]).sum(0) - overall) / (squares - overall + 1e-9)
        order = np.argsort(-explained, kind="stable")
        return [np.sort(order[: max(round(share * len(order)), 1)]) for share in self.model.shares]

    def painted(self, template: Template, values: np.ndarray) -> Volume:
        lattice = density_lattice(template)
        image = np.zeros(lattice.grid.shape, dtype=np.float32)
        image.ravel()[np.flatnonzero(lattice.data)[self.columns]] = values * (_CUBE_MM / LATTICE_MM) ** 3
        return lattice.with_data(image).resample(template.grid)

    def regions(self, template: Template, evidence: np.ndarray) -> pd.DataFrame:
        lattice = density_lattice(template)
        by_region = pd.Series(evidence).groupby(
            region_names(template, lattice.grid.points_mm()[lattice.data][self.columns])
        )
        volumes = (by_region.size() * lattice.grid.voxel_ml).map("in {:.1f} mL".format)
        return pd.DataFrame({"detail": volumes, "evidence": by_region.sum()}).rename_axis("region").reset_index()

    def describe(self, fitted: Fitted) -> str:
        shares = ", ".join(f"{100 * share:g}%" for share in self.model.shares)
        test, svm = "a t" if self.classes == 2 else "an F", self.model.describe(f"Its C and the share ({shares}) were")
        return (
            f"Grey matter was segmented with Atropos [@atropos] at {self.model.tissue_mm:g} mm, carried to the "
            f"template, modulated by the warp's Jacobian, smoothed with a FWHM of {self.model.fwhm_mm:g} mm and "
            f"sampled every {LATTICE_MM} mm [@vbm]. Voxels were ranked by {test}-test in the training people, and a "
            f"share of the best was kept. {svm} The test was repeated in each of those folds."
        )


METHOD = VBM
