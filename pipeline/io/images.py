"""The one reader and writer of image files."""

import hashlib
import math
import zlib
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from nibabel.affines import from_matvec
from nibabel.filebasedimages import ImageFileError
from nibabel.freesurfer.mghformat import MGHError
from nibabel.openers import ImageOpener
from nibabel.orientations import apply_orientation, inv_ornt_aff, io_orientation
from nibabel.spatialimages import HeaderDataError
from scipy.io import loadmat

from hfcn.pipeline.errors import ScanError
from hfcn.pipeline.io.files import atomic
from hfcn.pipeline.io.volume import Volume

MAX_VOXELS = 640**3
MIN_SLICES = 16
_MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}


def image_files(path: Path) -> list[Path]:
    """List the files that make up an image: both halves of a header and data pair, or else the one."""
    if not path.name.lower().removesuffix(".gz").endswith((".hdr", ".img")):
        return [path]
    return [Path(str(half.filename)) for half in nib.Nifti1Pair.filespec_to_file_map(path).values()]


def read_scan(path: Path) -> Volume:
    """Read and check a user's scan, as float32 with its axes nearest to RAS.

    Raises:
        ScanError: The file is not one whole, oriented, three-dimensional image.
    """
    try:
        image: Any = nib.load(path)
        affine = _checked_affine(image)
        _check_shape(image.shape, image.get_data_dtype())
        # nibabel stops before the checksum at the end of a compressed file, and would miss damage.
        with ImageOpener(image.file_map["image"].filename) as file:
            while file.read(1 << 24):
                pass
        data = image.get_fdata(dtype=np.float32).reshape(image.shape[:3])
    except ImageFileError as error:
        raise ScanError(f"{path.name} is not a NIfTI or MGZ image") from error
    except (OSError, EOFError, ValueError, KeyError, TypeError, zlib.error, HeaderDataError, MGHError) as error:
        raise ScanError(f"{path.name} is truncated or damaged ({str(error).splitlines()[0]})") from error
    data = np.nan_to_num(data, nan=0, posinf=0, neginf=0)
    if data.max() <= max(data.min(), 0):
        raise ScanError("the image is blank: it has one value throughout, or none above 0")
    orientation = io_orientation(affine)
    return Volume(
        np.ascontiguousarray(apply_orientation(data, orientation)), affine @ inv_ornt_aff(orientation, data.shape)
    )


def _checked_affine(image: Any) -> np.ndarray:
    if isinstance(image, nib.MGHImage):
        affine = image.affine
    elif isinstance(image, nib.Nifti1Pair):
        sform, qform = image.get_sform(coded=True)[0], image.get_qform(coded=True)[0]
        if sform is None and qform is None:
            raise ScanError("the header has neither a qform nor an sform, so left and right are unknown")
        if sform is not None and qform is not None and np.linalg.det(sform) * np.linalg.det(qform) < 0:
            raise ScanError("the header's qform and sform disagree on left and right")
        scale = _MM_PER_UNIT.get(image.header.get_xyzt_units()[0], 1.0)
        affine = np.diag([scale, scale, scale, 1]) @ image.affine
    else:
        raise ScanError("the file is not NIfTI or MGZ, so its left and right cannot be trusted")
    if not np.isfinite(affine).all() or abs(np.linalg.det(affine)) < 1e-6:
        raise ScanError("the header's voxel size or orientation is not valid")
    return affine


def _check_shape(shape: tuple[int, ...], dtype: np.dtype) -> None:
    size = " × ".join(map(str, shape))
    if len(shape) < 3 or min(shape[:3]) < MIN_SLICES or any(length != 1 for length in shape[3:]):
        raise ScanError(f"the image is {size}, not one 3D volume with at least {MIN_SLICES} voxels a side")
    if math.prod(map(int, shape)) > MAX_VOXELS:
        raise ScanError(f"the image is {size}, above the limit of {MAX_VOXELS:,} voxels")
    if dtype.kind not in "iuf":
        raise ScanError("the voxels are colours or complex numbers, not intensities")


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
