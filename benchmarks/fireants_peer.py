"""The peer for the torch engine: FireANTs' affine and greedy warp, down to 2 mm. Its licence allows calling it only."""

import logging
from pathlib import Path

import numpy as np
import torch
from nibabel.affines import from_matvec

from benchmarks.timed_scan import Timed
from hfcn.pipeline.io.images import write_volume
from hfcn.pipeline.io.scans import read_scan
from hfcn.pipeline.io.template import colin27
from hfcn.pipeline.io.volume import Volume, bounding_box
from hfcn.pipeline.preprocess.bias import correct_bias

INSTALL = "pip install --no-deps --target DIR fireants==1.5.0 SimpleITK, and add DIR to PYTHONPATH"
SETTINGS = {
    "FireANTs, lean": ((30, 40), (30, 40, 15)),
    "FireANTs, short": ((30, 40, 15), (30, 40, 15)),
    "FireANTs, long": ((100, 50, 25), (100, 50, 25)),
}
"""Iterations of the affine and of the warp, at 8, 4 and 2 mm."""
_SPACING_MM = 2
_SCALES = [4, 2, 1]


def fireants_chain(t1: str, settings: str, folder: Path) -> Timed:
    """Register a stripped brain. It is corrected, cropped and brought to 2 mm beforehand, which is not timed."""
    logging.disable(logging.WARNING)
    from fireants.io.image import BatchedImages, Image
    from fireants.registration.affine import AffineRegistration
    from fireants.registration.greedy import GreedyRegistration

    affine_steps, warp_steps = map(list, SETTINGS[settings])
    folder.mkdir(parents=True)
    scan, template = read_scan(Path(t1)), colin27()
    scan = scan.crop(bounding_box(scan.data > 0, margin=6))
    moving = correct_bias(scan, scan.with_data(scan.data > 0)).blurred_to(_SPACING_MM).thinned(_SPACING_MM)
    fixed = template.brain.blurred_to(_SPACING_MM).resample(template.grid_around_brain(_SPACING_MM, margin_mm=6))

    def loaded(volume: Volume, name: str) -> BatchedImages:
        white = np.percentile(volume.data[volume.data > 0], 90)
        write_volume(folder / name, volume.with_data((volume.data / white).astype(np.float32)))
        return BatchedImages([Image.load_file(str(folder / name), device="cpu")])

    images = loaded(fixed, "fixed.nii"), loaded(moving, "moving.nii")
    timed = Timed(transforms=[str(folder / "warp.nii.gz")])
    with timed.step("affine"):
        shift_lps_mm = (moving.centre_mm() - fixed.centre_mm()) * [-1, -1, 1]
        start = torch.tensor(from_matvec(np.eye(3), shift_lps_mm), dtype=torch.float32)[None]
        affine = AffineRegistration(
            _SCALES[: len(affine_steps)], affine_steps, *images, init_rigid=start, cc_kernel_size=5, progress_bar=False
        )
        affine.optimize()
    with timed.step("warp"):
        matrix = affine.get_affine_matrix().detach()
        warp = GreedyRegistration(
            _SCALES, warp_steps, *images, init_affine=matrix, cc_kernel_size=5, progress_bar=False
        )
        warp.optimize()
    warp.save_as_ants_transforms(timed.transforms[0])
    return timed
