"""Simulated scans so small that a command's own bookkeeping takes the time, not the images."""

from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
from scipy import ndimage

from hfcn.pipeline.io.template import colin27

_BOX = np.s_[64:116, 84:136, 72:104]
_MARGIN = 3


def write_tiny_cohort(folder: Path, people: int) -> list[str]:
    """Write blocks of Colin27, each with a texture of its own. Patients' are darker in one corner.

    Returns:
        The arguments of `hfcn preprocess` that take them.
    """
    folder.mkdir(parents=True, exist_ok=True)
    block = nib.load(colin27().path).slicer[_BOX]
    inside = np.pad(np.ones(np.array(block.shape) - 2 * _MARGIN, dtype=bool), _MARGIN)
    template = np.maximum(block.get_fdata(), 20) * inside
    nib.save(nib.Nifti1Image(template.astype(np.uint8), block.affine), folder / "template.nii")
    table = pd.DataFrame({"participant_id": [f"p{number:05}" for number in range(people)], "simulated": "true"})
    table = table.assign(t1=table["participant_id"] + ".nii", diagnosis=np.resize(["NC", "AD"], people))
    for number, name in enumerate(table["t1"]):
        texture = ndimage.gaussian_filter(np.random.default_rng(number).normal(size=block.shape), 1.5)
        image = template * (1 + texture)
        image[:20, :20] *= 1 - 0.2 * (number % 2)
        nib.save(nib.Nifti1Image(image.clip(0, 255).astype(np.uint8), block.affine), folder / name)
    table.to_csv(folder / "cohort.csv", index=False)
    aligned = ["--aligned", "true", "--registration.engine", "none"]
    return [str(folder / "cohort.csv"), "--template", str(folder / "template.nii"), *aligned]
