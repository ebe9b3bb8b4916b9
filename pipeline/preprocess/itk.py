"""The border with ANTs, whose world is LPS where ours is RAS."""

import tempfile
from pathlib import Path
from typing import Any

import ants
import numpy as np

from hfcn.pipeline.io.files import atomic
from hfcn.pipeline.io.volume import Volume

_FLIP = np.diag([-1.0, -1.0, 1.0, 1.0])


def to_ants(volume: Volume) -> ants.ANTsImage:
    lps = _FLIP @ volume.affine
    spacing = volume.grid.spacing_mm
    return ants.from_numpy(
        volume.data.astype(np.float32),
        origin=lps[:3, 3].tolist(),
        spacing=spacing.tolist(),
        direction=lps[:3, :3] / spacing,
    )


def write_affine(path: Path, fixed_to_moving: np.ndarray) -> None:
    lps = _FLIP @ fixed_to_moving @ _FLIP
    transform = ants.create_ants_transform(matrix=lps[:3, :3], translation=lps[:3, 3].tolist(), dimension=3)
    with atomic(path) as partial:
        ants.write_transform(transform, str(partial))


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """Make a folder for one registration: ANTsPy finds its outputs by globbing, and trips over `,` or `[`."""
    return tempfile.TemporaryDirectory(prefix="hfcn-")


def register(fixed: Volume, moving: Volume, kind: str, folder: str, **options: Any) -> dict[str, Any]:
    """Run `ants.registration` from the identity, on images that already roughly overlap."""
    return ants.registration(
        to_ants(fixed), to_ants(moving), kind, initial_transform="Identity", outprefix=f"{folder}/", **options
    )
