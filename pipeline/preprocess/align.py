"""Put a brain on the template's grid. The template lies in AC-PC position, so the brain then does too."""

from collections.abc import Iterator

import numpy as np

from hfcn.pipeline.errors import ScanError
from hfcn.pipeline.io.template import Template
from hfcn.pipeline.io.volume import Volume, bounding_box
from hfcn.pipeline.preprocess.bias import correct_bias
from hfcn.pipeline.preprocess.pose import Pose, tilt_degrees
from hfcn.pipeline.preprocess.quality import alignment_figures
from hfcn.pipeline.preprocess.register import fit_affine
from hfcn.pipeline.preprocess.results import Aligned
from hfcn.pipeline.preprocess.settings import Registration


def alignments(
    scan: Volume, mask: Volume, pose: Pose, template: Template, registration: Registration
) -> Iterator[Aligned]:
    """Correct a scan's bias, and align it from its best starting pose; on demand, from the next best too."""
    box = bounding_box(mask.data, margin=2)
    mask = mask.crop(box)
    corrected = correct_bias(scan.crop(box), mask)
    brain = corrected.with_data(np.maximum(corrected.data, 0) * mask.data)
    for start in (pose.matrix, *pose.others):
        yield on_template_grid(corrected, mask, fit_affine(brain, start, template, registration), template)


def on_template_grid(scan: Volume, mask: Volume, affine: np.ndarray, template: Template) -> Aligned:
    # The mask is applied after interpolating, so that the brain's edge is as sharp at every input resolution.
    inside = mask.resample(template.grid, affine).data > 0.5
    image = scan.resample(template.grid, affine)
    image, aligned_mask = image.with_data(np.maximum(image.data, 0) * inside), image.with_data(inside)
    if not image.thinned(2).data.any():
        raise ScanError("the brain lies wholly outside the template. Is it aligned to this one?")
    figures = {
        "brain_ml": mask.volume_ml,
        "voxel_mm": float(scan.grid.spacing_mm.max()),
        "tilt_degrees": tilt_degrees(scan.grid, affine),
        **alignment_figures(image, template),
    }
    return Aligned(image, aligned_mask, affine, figures)
