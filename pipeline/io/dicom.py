"""A folder of DICOM files: pick its T1 or PET series from the headers, check it, and convert it with dcm2niix."""

import re
import tempfile
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dcm2niix
import numpy as np
import pydicom

from hfcn.pipeline.errors import ScanError, raise_if_passing
from hfcn.pipeline.io.series_names import fdg_rank, is_other_than_fdg, is_other_than_t1, t1_rank

_TAGS = [
    *("StudyInstanceUID", "SeriesInstanceUID", "SeriesNumber", "SeriesDescription", "ProtocolName"),
    *("Modality", "ImageType"),
    *("ImagesInAcquisition", "NumberOfSlices", "NumberOfTimeSlices"),
    *("CorrectedImage", "FrameReferenceTime", "ActualFrameDuration"),
    *("Rows", "Columns", "NumberOfFrames", "ImagePositionPatient", "ImageOrientationPatient", "MagneticFieldStrength"),
]
_FEWEST_SLICES = 30


@dataclass(frozen=True)
class Series:
    paths: list[Path]
    headers: list[Any]

    @property
    def description(self) -> str:
        return str(self.headers[0].get("SeriesDescription") or self.headers[0].get("ProtocolName") or "")

    @property
    def number(self) -> int:
        return int(self.headers[0].get("SeriesNumber") or 0)

    @property
    def name(self) -> str:
        return f"{self.number} {self.description}".strip()

    @property
    def shape(self) -> tuple[int, int, int]:
        slices = sum(int(header.get("NumberOfFrames") or 1) for header in self.headers)
        return int(self.headers[0].Rows), int(self.headers[0].Columns), slices


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("[!.]*") if path.is_file())


def read_header(path: Path) -> Any:
    """Give the header of a DICOM image, or None for any other file. No identifying field is read."""
    with warnings.catch_warnings(action="ignore"):
        try:
            header = pydicom.dcmread(path, stop_before_pixels=True, specific_tags=_TAGS)
            return header if header.get("Rows") and header.get("Columns") else None
        except Exception as error:  # A damaged file can raise almost anything. Its slice is then reported as missing.
            raise_if_passing(error, path)
            return None


def _series_in(folder: Path) -> list[Series]:
    grouped = defaultdict(list)
    for path in files_in(folder):
        if header := read_header(path):
            grouped[header.get("SeriesInstanceUID")].append((path, header))
    found = [Series(*map(list, zip(*files, strict=True))) for files in grouped.values()]
    if not found:
        raise ScanError(f"the folder {folder} holds no DICOM image")
    return found


def _listed(found: list[Series]) -> str:
    return ", ".join(f'"{series.name}" ({series.shape[2]} slices)' for series in found)


def t1_series(folder: Path) -> Series:
    """Pick the best T1 by its name, or else the only 3D MR series that is not named as something else."""
    found = _series_in(folder)
    volumes = [
        series
        for series in found
        if series.headers[0].get("Modality", "MR") == "MR"
        and series.shape[2] >= _FEWEST_SLICES
        and not is_other_than_t1(series.description)
    ]
    candidates = [series for series in volumes if t1_rank(series.description) is not None]
    if not candidates and len(volumes) != 1:
        raise ScanError(f"no series in {folder} is clearly a 3D T1: {_listed(found)}. Give the folder of one series")
    if len({series.headers[0].get("StudyInstanceUID") for series in candidates}) > 1:
        raise ScanError(f"{folder} holds T1s of several visits: {_listed(candidates)}. Give the folder of one")
    return min(candidates or volumes, key=_preference)


def _preference(series: Series) -> tuple[bool, int, int]:
    return "DERIVED" in series.headers[0].get("ImageType", []), t1_rank(series.description) or 0, series.number


def pet_series(folder: Path) -> Series:
    """Pick the best of ADNI's FDG versions, or else the only PET that is corrected for attenuation and may be FDG."""
    found = _series_in(folder)
    pets = [
        series
        for series in found
        if series.headers[0].get("Modality", "PT") == "PT"
        and "ATTN" in (series.headers[0].get("CorrectedImage") or "ATTN")
        and not is_other_than_fdg(series.description)
    ]
    ranks = [fdg_rank(series.description) for series in pets]
    best = min((rank for rank in ranks if rank is not None), default=None)
    if ranks.count(best) != 1:
        raise ScanError(
            f"no one series in {folder} is clearly an FDG-PET with attenuation correction: {_listed(found)}. "
            "Give the folder of one series"
        )
    _require_whole_frames(pets[ranks.index(best)], folder)
    return pets[ranks.index(best)]


def _require_whole_frames(series: Series, folder: Path) -> None:
    """A slice that one frame lacks leaves no gap among the positions."""
    if len(series.headers) == 1:
        return
    first = series.headers[0]
    at_position = Counter(str(header.get("ImagePositionPatient")) for header in series.headers)
    stated = int(first.get("NumberOfSlices") or 0) * int(first.get("NumberOfTimeSlices") or 1)
    if (missing := max(stated, len(at_position) * max(at_position.values())) - len(series.headers)) > 0:
        raise ScanError(f'the series "{series.name}" in {folder} has missing slices: {missing}. Download it again')


def frame_seconds(series: Series) -> list[float]:
    """Give the length of each frame in time order, as far as the headers tell."""
    times = {(header.get("FrameReferenceTime"), header.get("ActualFrameDuration")) for header in series.headers}
    if any(start in (None, "") or not length for start, length in times):
        return []
    return [float(length) / 1000 for _, length in sorted(times)]


def _require_every_slice(series: Series, folder: Path) -> None:
    """dcm2niix would interpolate over a gap, with a mere warning."""
    if len(series.headers) == 1:
        return
    if not all(
        header.get("ImagePositionPatient") and header.get("ImageOrientationPatient") for header in series.headers
    ):
        raise ScanError(f'the series "{series.name}" in {folder} has no orientation, so left and right are unknown')
    normal = np.cross(*np.array(series.headers[0].ImageOrientationPatient, dtype=float).reshape(2, 3))
    positions = np.array([header.ImagePositionPatient for header in series.headers], dtype=float) @ normal
    steps = np.diff(np.unique(positions.round(2)))
    gaps = int(np.sum(np.rint(steps / np.median(steps)).clip(1) - 1)) if len(steps) else 0
    if missing := max(gaps, int(series.headers[0].get("ImagesInAcquisition") or 0) - len(series.headers)):
        raise ScanError(f'the series "{series.name}" in {folder} has missing slices: {missing}. Download it again')


@contextmanager
def converted(series: Series, folder: Path) -> Iterator[Path]:
    """Yield the series as a temporary NIfTI file."""
    _require_every_slice(series, folder)
    with tempfile.TemporaryDirectory(prefix="hfcn-") as scratch:
        for number, path in enumerate(series.paths):  # So that dcm2niix sees this series only, under plain names.
            Path(scratch, f"{number}.dcm").symlink_to(path.resolve())
        # -g i ignores the user's saved defaults, and -b n writes no sidecar.
        options = ["-g", "i", "-b", "n", "-z", "n", "-f", "t1", "-o", scratch, scratch]
        result = dcm2niix.main(options, capture_output=True, text=True, errors="replace")
        images = list(Path(scratch).glob("*.nii"))
        if result.returncode or len(images) != 1:
            causes = re.findall(r"(?:Error|Warning): (.*)", result.stdout + result.stderr)
            cause = causes[0].replace(scratch, "") if causes else f"it made {len(images)} images"
            raise ScanError(f'dcm2niix cannot make one image of the series "{series.name}" in {folder}: {cause}')
        yield images[0]
