"""The images, fields and affines that this package writes and reads back."""

import hashlib
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from nibabel.affines import from_matvec
from scipy.io import loadmat

from hfcn.pipeline.io.files import atomic
from hfcn.pipeline.io.volume import Volume


def content_digest(scan: Volume) -> str:
    """Identify a scan of `read_scan` by its voxels, whatever its name, compression or axis order."""
    return hashlib.sha256(scan.data.tobytes()).hexdigest()[:32]


def read_volume(path: Path) -> Volume:
    """Read an image that this package wrote or ships, in its stored type."""
    image: Any = nib.load(path)
    return Volume(np.asarray(image.dataobj), image.affine)


def write_volume(path: Path, volume: Volume, *, intent: str = "none", description: str = "") -> None:
    data = volume.data.astype(np.uint8) if volume.data.dtype == bool else volume.data
    image = nib.Nifti1Image(data, volume.affine)
    image.set_qform(volume.affine, "aligned")
    image.header.set_xyzt_units("mm")
    image.header.set_intent(intent)
    image.header["descrip"] = description
    with atomic(path) as partial:
        image.to_filename(partial)


# ANTs keeps a field as a five-dimensional image of LPS vectors.
_FLIP_LPS = np.array([-1, -1, 1], dtype=np.float32)


def read_field(path: Path) -> Volume:
    """Read an ANTs displacement field, as `(X, Y, Z, 3)` in RAS millimetres."""
    stored = read_volume(path)
    return stored.with_data(stored.data[:, :, :, 0].astype(np.float32) * _FLIP_LPS)


def read_affine(path: Path) -> np.ndarray:
    """Read an ANTs affine, which is a MATLAB file, as the `(4, 4)` matrix from fixed to moving RAS points."""
    stored = {name.split("_")[0]: value.ravel().astype(float) for name, value in loadmat(path).items()}
    matrix, translation = stored["AffineTransform"][:9].reshape(3, 3), stored["AffineTransform"][9:]
    flip = np.diag([*_FLIP_LPS, 1])
    return flip @ from_matvec(matrix, translation + stored["fixed"] - matrix @ stored["fixed"]) @ flip


def write_field(path: Path, field: Volume) -> None:
    """Write a field for ANTs. Rounding to 1/256 mm halves the compressed file."""
    vectors = np.round(field.data.astype(np.float32) * 256) / 256 * _FLIP_LPS
    write_volume(path, field.with_data(vectors[:, :, :, None]), intent="vector")
