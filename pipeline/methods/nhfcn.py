"""nH-FCN: the hierarchical network on a plain grid of patches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hfcn.pipeline.errors import require_range
from hfcn.pipeline.locations.anatomy import describe_coverage
from hfcn.pipeline.locations.grid import SPACING_MM, grid_locations
from hfcn.pipeline.locations.regions import nearest_regions
from hfcn.pipeline.methods.hfcn_method import HFCNMethod
from hfcn.pipeline.methods.hfcn_settings import HFCNModel
from hfcn.pipeline.methods.interface import Context, Example

_BLOCK = 8


@dataclass(frozen=True)
class GridModel(HFCNModel):
    """The grid, the network and its training.

    Args:
        grid: Patches from left to right, back to front, and bottom to top. By default [5,6,4] on Colin27, and on
            another template as many as span it.
        region_size: Make a region of each patch and those nearest to it, this many in all. By default regions are
            the grid's blocks of 2 x 2 x 2, or where there is no whole grid each patch and its 7 nearest.
    """

    grid: tuple[int, int, int] | None = None
    region_size: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for patches in self.grid or ():
            require_range("each side of --model.grid", patches, 1, 8)
        if self.region_size is not None:
            require_range("--model.region_size", self.region_size, 1, 32)


class NHFCN(HFCNMethod):
    Model = GridModel
    model: GridModel

    def propose(self, train: Sequence[Example], context: Context) -> tuple[np.ndarray, np.ndarray]:
        centres_mm, blocks = grid_locations(context.template, self.model.grid)
        if (given := context.start.locations_mm) is not None and given != centres_mm.tolist():
            centres_mm, blocks = np.array(given), None
        context.journal.note(describe_coverage(context.template, centres_mm, self.model.patch_size))
        if blocks is None or self.model.region_size:
            return centres_mm, nearest_regions(centres_mm, self.model.region_size or _BLOCK)
        return centres_mm, blocks

    def describe_locations(self) -> str:
        return f"Locations were laid on a grid, {SPACING_MM} mm apart in the template."


METHOD = NHFCN
