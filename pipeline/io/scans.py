"""The one reader of users' scans: NIfTI, MGZ, Analyze and DICOM."""

import json
import math
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from nibabel.affines import from_matvec
from nibabel.filebasedimages import ImageFileError
from nibabel.freesurfer.mghformat import MGHError
from nibabel.openers import ImageOpener
from nibabel.orientations import aff2axcodes, apply_orientation, inv_ornt_aff, io_orientation
from nibabel.spatialimages import HeaderDataError

from hfcn.pipeline.errors import ScanError, raise_if_passing
from hfcn.pipeline.io import dicom
from hfcn.pipeline.io.volume import Grid, Volume

MAX_VOXELS = 640**3
MIN_SLICES = 16
_MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}
_ASL, _LAS = np.array([[0, 0, -1], [1, 0, 0], [0, 1, 0]]), np.diag([-1, 1, 1])


@dataclass(frozen=True)
class Frames:
    """A PET.

    Attributes:
        seconds: Each frame's length, or empty if that is unknown.
        series: The one taken from a DICOM folder.
    """

    volumes: list[Volume]
    seconds: list[float]
    series: str = ""


def image_files(path: Path) -> list[Path]:
    """List the files that make up an image: a folder's, both halves of a header and data pair, or else the one."""
    if path.is_dir():
        return dicom.files_in(path)
    if not path.name.lower().removesuffix(".gz").endswith((".hdr", ".img")):
        return [path]
    header, data, *_ = (Path(str(half.filename)) for half in nib.Nifti1Pair.filespec_to_file_map(path).values())
    return [header, data, *filter(Path.exists, [path.with_suffix(".mat")])]


def pet_files(path: Path) -> list[Path]:
    """List a PET's files as `image_files` does, with the BIDS sidecar that gives its frames' lengths."""
    return [*image_files(path), *filter(Path.is_file, [] if path.is_dir() else [_sidecar(path)])]


def _sidecar(path: Path) -> Path:
    return path.with_name(Path(path.name.removesuffix(".gz")).stem + ".json")


def why_unreadable(paths: Iterable[Path]) -> str:
    """Say why one of an image's files cannot be opened, or give ""."""
    for path in paths:
        try:
            path.open("rb").close()
        except FileNotFoundError:
            return f"the file {path} is missing"
        except OSError as error:
            return f"{path} cannot be read: {error.strerror}"
    return ""


def read_scan(path: Path) -> Volume:
    return read_scan_and_series(path)[0]


def read_scan_and_series(path: Path) -> tuple[Volume, str]:
    """Read and check a user's scan, as float32 with its axes nearest to RAS. Of a DICOM folder, name the series taken.

    Raises:
        ScanError: It is not one whole, oriented, three-dimensional image.
    """
    if not path.is_dir():
        return _read_file(path, path.name)[0], ""
    series = dicom.t1_series(path)
    _check_shape(series.shape)
    with dicom.converted(series, path) as image:
        return _read_file(image, f'the series "{series.name}"')[0], series.name


def stored_grid(path: Path) -> Grid:
    """Give the grid of a scan that `read_scan` accepts, with its axes in the file's own order."""
    if path.is_dir():
        return read_scan(path).grid
    image: Any = nib.load(path)
    affine = _oasis_affine(path, image)
    return Grid(tuple(map(int, image.shape[:3])), _checked_affine(image, path) if affine is None else affine)


def read_pet(path: Path) -> Frames:
    """Read and check a PET of one frame or several, each as `read_scan` would.

    Raises:
        ScanError: It is not a whole, oriented image.
    """
    if not path.is_dir():
        volumes = _read_file(path, path.name, frames=True)
        return Frames(volumes, _stated_seconds(_sidecar(path), len(volumes)))
    series = dicom.pet_series(path)
    _check_shape(series.shape)
    with dicom.converted(series, path) as image:
        volumes = _read_file(image, f'the series "{series.name}"', frames=True)
    seconds = dicom.frame_seconds(series)
    return Frames(volumes, seconds if len(seconds) == len(volumes) else [], series.name)


def _stated_seconds(sidecar: Path, frames: int) -> list[float]:
    if frames == 1 or not sidecar.is_file():
        return []
    try:
        seconds = [float(length) for length in json.loads(sidecar.read_bytes()).get("FrameDuration", [])]
    except (ValueError, TypeError, AttributeError) as error:
        raise ScanError(f"{sidecar.name} is not JSON with a list of numbers as its FrameDuration") from error
    if seconds and (len(seconds) != frames or not all(0 < length < math.inf for length in seconds)):
        raise ScanError(f"the FrameDuration of {sidecar.name} is not a length for each of the {frames} frames")
    return seconds


def _read_file(path: Path, name: str, *, frames: bool = False) -> list[Volume]:
    try:
        image: Any = nib.load(path)
        _check_shape(image.shape, frames=frames)
        affine = _oasis_affine(path, image)
        affine = _checked_affine(image, path) if affine is None else affine
        if image.get_data_dtype().kind not in "iuf":
            raise ScanError("the voxels are colours or complex numbers, not intensities")
        # nibabel stops before the checksum at the end of a compressed file, and would miss damage.
        with ImageOpener(image.file_map["image"].filename) as file:
            while file.read(1 << 24):
                pass
        data = image.get_fdata(dtype=np.float32).reshape(*image.shape[:3], -1)
    except ImageFileError as error:
        raise ScanError(f"{name} is not a NIfTI, MGZ or Analyze image, or a folder of DICOM files") from error
    except (OSError, EOFError, ValueError, KeyError, TypeError, zlib.error, HeaderDataError, MGHError) as error:
        raise_if_passing(error, path)
        raise ScanError(f"{name} is truncated or damaged ({str(error).splitlines()[0]})") from error
    data = np.nan_to_num(data, nan=0, posinf=0, neginf=0)
    if data.max() <= max(data.min(), 0):
        raise ScanError("the image is blank: it has one value throughout, or none above 0")
    orientation = io_orientation(affine)
    affine = affine @ inv_ornt_aff(orientation, data.shape[:3])
    return [
        Volume(np.ascontiguousarray(frame), affine) for frame in np.moveaxis(apply_orientation(data, orientation), 3, 0)
    ]


def _oasis_affine(path: Path, image: Any) -> np.ndarray | None:
    """Give OASIS's own files, known by their names, their documented axes. Their headers lack them, or are wrong."""
    is_analyze = isinstance(image, nib.AnalyzeImage) and not isinstance(image, nib.Nifti1Pair)
    if is_analyze and re.match(r"OAS1_\d{4}_MR\d_mpr", path.name):
        axes = _LAS if "_t88" in path.name else _ASL
    elif re.search(r"OAS2_\d{4}_MR\d/RAW/mpr-\d\.nifti\.(hdr|img)$", path.as_posix()):
        # The slices are sagittal. A header that agrees is believed.
        oriented = not is_analyze and (image.header["sform_code"] or image.header["qform_code"])
        if oriented and aff2axcodes(image.affine)[2] in ("L", "R"):
            return None
        axes = _ASL
    else:
        return None
    matrix = axes * np.array(image.header.get_zooms()[:3], dtype=float)
    return from_matvec(matrix, -matrix @ (np.array(image.shape[:3]) - 1) / 2)


def _checked_affine(image: Any, path: Path) -> np.ndarray:
    if isinstance(image, nib.Nifti1Pair):
        sform, qform = image.get_sform(coded=True)[0], image.get_qform(coded=True)[0]
        if sform is None and qform is None:
            raise ScanError(
                f"the header of {path.name} has neither a qform nor an sform, so left and right are unknown"
            )
        if sform is not None and qform is not None and np.linalg.det(sform) * np.linalg.det(qform) < 0:
            raise ScanError(f"the qform and sform of {path.name} disagree on left and right")
        scale = _MM_PER_UNIT.get(image.header.get_xyzt_units()[0], 1.0)
        affine = np.diag([scale, scale, scale, 1]) @ image.affine
    elif _has_matrix(image, path):
        affine = image.affine
    else:
        raise ScanError(
            f"{path.name} states no orientation that can be trusted, so left and right are unknown. "
            "Analyze files need SPM's .mat beside them, or OASIS's own names"
        )
    if not np.isfinite(affine).all() or abs(np.linalg.det(affine)) < 1e-6:
        raise ScanError("the header's voxel size or orientation is not valid")
    return affine


def _has_matrix(image: Any, path: Path) -> bool:
    """nibabel silently assumes an orientation where MGH's `goodRASFlag` is 0, or Analyze's .mat is missing or empty."""
    if isinstance(image, nib.MGHImage):
        with ImageOpener(str(path)) as file:
            return any(file.read(30)[28:])
    return (
        isinstance(image, nib.AnalyzeImage)
        and (matrix := path.with_suffix(".mat")).exists()
        and matrix.stat().st_size > 0
    )


def _check_shape(shape: tuple[int, ...], *, frames: bool = False) -> None:
    size = " × ".join(map(str, shape))
    if len(shape) < 3 or min(shape[:3]) < MIN_SLICES or any(length != 1 for length in shape[4 if frames else 3 :]):
        wanted = "a 3D or 4D image" if frames else "one 3D volume"
        raise ScanError(f"the image is {size}, not {wanted} with at least {MIN_SLICES} voxels a side")
    if math.prod(map(int, shape)) > MAX_VOXELS:
        raise ScanError(f"the image is {size}, above the limit of {MAX_VOXELS:,} voxels")
