"""The baseline for preprocessing: deepbet, then ANTsPy's N4, Affine and SyNOnly, all with default settings."""

from pathlib import Path

import ants
from deepbet import run_bet

from benchmarks.timed_scan import Timed
from hfcn.pipeline.io.template import colin27
from hfcn.pipeline.preprocess.itk import to_ants


def stock_chain(t1: str, stripped: bool, folder: Path) -> Timed:
    """Imports are not timed."""
    folder.mkdir(parents=True)
    template, timed = to_ants(colin27().brain), Timed()
    brain = t1 if stripped else str(folder / "brain.nii.gz")
    if not stripped:
        with timed.step("strip"):
            run_bet([t1], [brain], no_gpu=True)
    with timed.step("N4"):
        corrected = ants.n4_bias_field_correction(ants.image_read(brain))
    with timed.step("affine"):
        affine = ants.registration(template, corrected, "Affine", outprefix=f"{folder}/affine")
    with timed.step("warp"):
        warp = ants.registration(
            template, corrected, "SyNOnly", initial_transform=affine["fwdtransforms"], outprefix=f"{folder}/warp"
        )
    with timed.step("write"):
        ants.image_write(affine["warpedmovout"], str(folder / "aligned.nii.gz"))
    timed.transforms, timed.inverse_warp = warp["fwdtransforms"], warp["invtransforms"][-1]
    return timed
