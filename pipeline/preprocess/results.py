"""What preprocessing makes of a scan, and how it is stored."""

from dataclasses import dataclass

import numpy as np

from hfcn.pipeline.io.files import atomic
from hfcn.pipeline.io.images import write_field, write_volume
from hfcn.pipeline.io.template import Template
from hfcn.pipeline.io.volume import Volume
from hfcn.pipeline.preprocess import itk
from hfcn.pipeline.preprocess.fingerprint import fingerprint
from hfcn.pipeline.study.scan_files import ScanFiles


@dataclass(frozen=True)
class Aligned:
    """A stripped, bias-corrected brain on the template's grid, and the affine that put it there."""

    image: Volume
    mask: Volume
    template_to_scan: np.ndarray
    figures: dict[str, float]


def write_results(files: ScanFiles, aligned: Aligned, warp: Volume, inverse_warp: Volume, template: Template) -> None:
    write_volume(files.image, aligned.image)
    write_volume(files.mask, aligned.mask)
    itk.write_affine(files.affine, aligned.template_to_scan)
    write_field(files.warp, warp)
    write_field(files.inverse_warp, inverse_warp)
    with atomic(files.fingerprint) as partial:
        np.save(partial, fingerprint(aligned.image, template))
