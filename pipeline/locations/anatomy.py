"""What the template holds under patches."""

import numpy as np

from hfcn.pipeline.io.template import FIRST_CEREBELLAR_LABEL, Template
from hfcn.transforms.patches import patch_boxes

_NAMES_GIVEN = 2


def covered(template: Template, centres_mm: np.ndarray, patch_size: int) -> np.ndarray:
    """Mask the template's voxels that lie in any of the patches."""
    mask = np.zeros(template.grid.shape, dtype=bool)
    for box, _ in patch_boxes(centres_mm, patch_size, mask.shape, template.grid.affine):
        mask[box] = True
    return mask


def anatomy(template: Template, centres_mm: np.ndarray, patch_size: int) -> str:
    """Name the cerebral AAL regions that fill most of these patches, the largest first."""
    counts = _label_counts(template.atlas.data[covered(template, centres_mm, patch_size)])
    largest = np.argsort(-counts, kind="stable")[:_NAMES_GIVEN]
    return ", ".join(template.label_names[label] for label in largest if counts[label])


def describe_coverage(template: Template, centres_mm: np.ndarray, patch_size: int) -> str:
    """Say how much of the cerebrum the patches see, and where atrophy would go unseen."""
    inside = covered(template, centres_mm, patch_size)
    covering = f"The {len(centres_mm)} patches cover {inside[template.cerebrum.data].mean():.0%} of the"
    if not template.label_names:
        return f"{covering} template."
    seen, whole = _label_counts(template.atlas.data[inside]), _label_counts(template.atlas.data.ravel())
    missed = [template.label_names[label] for label in np.flatnonzero(2 * seen < whole)]
    return f"{covering} cerebrum. They miss more than half of: {', '.join(missed) or 'no AAL region'}."


def _label_counts(labels: np.ndarray) -> np.ndarray:
    return np.bincount(labels[(labels > 0) & (labels < FIRST_CEREBELLAR_LABEL)], minlength=FIRST_CEREBELLAR_LABEL)
