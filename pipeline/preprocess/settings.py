"""What a user can set in preprocessing."""

from dataclasses import dataclass
from typing import Literal

from hfcn.pipeline.errors import require_range


@dataclass(frozen=True)
class Registration:
    """How scans are registered to the template.

    Args:
        engine: ants; torch, which is faster and uses CUDA where there is one; or none to skip the warp: patches are
            then cut at the same coordinates in every scan.
        spacing_mm: The grid on which the affine and the warp are estimated. 4 is a quick, coarse registration.
            The aligned image has 1 mm voxels whatever this is.
    """

    engine: Literal["ants", "torch", "none"] = "ants"
    spacing_mm: float = 2.0

    def __post_init__(self) -> None:
        require_range("--registration.spacing_mm", self.spacing_mm, 1, 4)
