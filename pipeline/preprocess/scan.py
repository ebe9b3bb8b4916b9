"""One raw scan through every step (H-FCN §3.2 and §4.1.1)."""

from pathlib import Path

import numpy as np

from hfcn.pipeline.errors import ScanError
from hfcn.pipeline.io.images import content_digest, read_scan
from hfcn.pipeline.io.template import Template
from hfcn.pipeline.io.volume import Volume, bounding_box
from hfcn.pipeline.preprocess import quality
from hfcn.pipeline.preprocess.bias import correct_bias
from hfcn.pipeline.preprocess.outcome import Outcome, Recipe, source_of, stamp_of
from hfcn.pipeline.preprocess.picture import write_picture
from hfcn.pipeline.preprocess.pose import tilt_degrees
from hfcn.pipeline.preprocess.register import fit_affine, fit_warp, no_warp
from hfcn.pipeline.preprocess.results import Aligned, write_results
from hfcn.pipeline.preprocess.settings import Registration
from hfcn.pipeline.preprocess.strip import find_brain, own_outline
from hfcn.pipeline.study.scan_files import ScanFiles


def preprocess_scan(t1: Path, files: ScanFiles, recipe: Recipe) -> Outcome:
    """Write a scan's results, or record why it has none."""
    files.clear()
    template, registration = recipe.template, recipe.registration
    stamp, source = stamp_of(t1), source_of(t1)
    figures: dict[str, float] = {}
    content = reason = ""
    try:
        scan = read_scan(t1)
        content = content_digest(scan)
        aligned = take_as_aligned(scan, template) if recipe.aligned else align(scan, template, registration)
        figures |= aligned.figures
        write_picture(files.picture, aligned.image, template)
        quality.require_good(figures)
        if registration.engine == "none":
            warp = inverse_warp = no_warp(template)
            quality.require_good(figures, quality.MINIMA_WITHOUT_WARP)
        else:
            warp, inverse_warp = fit_warp(aligned.image, template, registration.spacing_mm)
            figures |= quality.warp_figures(aligned.image, warp, template)
            quality.require_good(figures)
        write_results(files, aligned, warp, inverse_warp)
    except ScanError as error:
        reason = str(error)
    outcome = Outcome(reason, figures, content, source, stamp, recipe.settings)
    outcome.save(files)
    return outcome


def align(scan: Volume, template: Template, registration: Registration) -> Aligned:
    """Strip, correct and affinely align a scan. The template lies in AC-PC position, so the scan then does too."""
    mask, pose = find_brain(scan, template)
    box = bounding_box(mask.data, margin=2)
    mask = mask.crop(box)
    corrected = correct_bias(scan.crop(box), mask)
    brain = corrected.with_data(np.maximum(corrected.data, 0) * mask.data)
    affine = fit_affine(brain, pose.matrix, template, registration.spacing_mm)
    return _on_template_grid(corrected, mask, affine, template)


def take_as_aligned(scan: Volume, template: Template) -> Aligned:
    """Trust a stripped scan's header to put it on the template."""
    return _on_template_grid(scan, own_outline(scan), np.eye(4), template)


def _on_template_grid(scan: Volume, mask: Volume, affine: np.ndarray, template: Template) -> Aligned:
    # The mask is applied after interpolating, so that the brain's edge is as sharp at every input resolution.
    inside = mask.resample(template.grid, affine).data > 0.5
    image = scan.resample(template.grid, affine)
    image, aligned_mask = image.with_data(np.maximum(image.data, 0) * inside), image.with_data(inside)
    if not image.thinned(2).data.any():
        raise ScanError("the brain lies wholly outside the template. Is it aligned to this one?")
    figures = {
        "brain_ml": mask.volume_ml,
        "tilt_degrees": tilt_degrees(scan.grid, affine),
        **quality.alignment_figures(image, template),
    }
    return Aligned(image, aligned_mask, affine, figures)
