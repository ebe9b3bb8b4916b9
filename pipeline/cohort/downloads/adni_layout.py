"""ADNI's folders: `PTID/description/date/leaf/files`, where the leaf is an image's id or a series'."""

import datetime
import re
from collections.abc import Iterator
from pathlib import Path

from hfcn.pipeline.cohort.downloads.cells import tesla
from hfcn.pipeline.cohort.downloads.files import IMAGE_ENDING, Listing, looks_like_dicom, other_half
from hfcn.pipeline.cohort.downloads.records import Scan, Tables, Unused
from hfcn.pipeline.io.dicom import read_header
from hfcn.pipeline.io.series_names import FIRST_UNPROCESSED, fdg_rank, t1_rank

_LEAF = re.compile(r"/(\d{3}_S_\d{4,5})/([^/]+)/(\d{4}-\d\d-\d\d)_[^/]*/([IS])(\d+)$")
_IDS = re.compile(r"_S(\d+)_I(\d+)\.[a-zA-Z.]+$")
_FIELD_STRENGTH = re.compile(rb'term="Field Strength">([\d.]+)<')


def is_adni(listing: Listing) -> bool:
    return any(_LEAF.search(str(folder)) for folder in listing)


def adni_scans(listing: Listing, tables: Tables) -> Iterator[Scan | Unused]:
    metadata = {
        ids[2]: folder / name
        for folder, names in listing.items()
        for name in names
        if name.endswith(".xml") and (ids := _IDS.search(name))
    }
    scans: list[Scan] = []
    for folder, names in listing.items():
        if leaf := _LEAF.search(str(folder)):
            slices = [name for name in names if looks_like_dicom(name)]
            images = [(folder / name, [name]) for name in names if IMAGE_ENDING.search(name)]
            for path, files in images or ([(folder, slices)] if slices else []):
                found = _scan(leaf, path, files)
                if isinstance(found, Unused):
                    yield found
                    continue
                found.sidecars += [metadata[found.image_id]] if found.image_id in metadata else []
                found.field_strength = tables.images[found.image_id].get("field_strength") or _stated_field(
                    found, files
                )
                scans.append(found)
    # All versions of one acquisition come from one scanner.
    fields = {
        (scan.person, scan.day, scan.rank[1]): scan.field_strength
        for scan in scans
        if scan.field_strength and scan.rank[1]
    }
    for scan in scans:
        scan.field_strength = scan.field_strength or fields.get((scan.person, scan.day, scan.rank[1]), "")
    yield from scans


def _scan(leaf: re.Match[str], path: Path, files: list[str]) -> Scan | Unused:
    person, description, date, kind, number = leaf.groups()
    is_pet = "_PT_" in files[0] or fdg_rank(description) is not None
    if (rank := fdg_rank(description) if is_pet else t1_rank(description)) is None:
        return Unused(person, "", path, f"not a T1 or an FDG-PET: {description}")
    named = [ids.groups() for name in files if (ids := _IDS.search(name))]
    image_ids = {image for _, image in named} | ({number} if kind == "I" else set())
    if len(image_ids) > 1:
        return Unused(
            person, "", path, f"its folder and file names give different image ids: {', '.join(sorted(image_ids))}"
        )
    try:
        day = datetime.date.fromisoformat(date).toordinal()
    except ValueError:
        return Unused(person, "", path, f"its folder's date is not one: {date}")
    image_id, series = next(iter(image_ids), ""), named[0][0] if named else number if kind == "S" else "0"
    return Scan(
        person,
        path,
        f"{description}, I{image_id}" if image_id else description,
        (rank, int(series), int(image_id or 0)),
        day=day,
        is_pet=is_pet,
        is_processed=rank < FIRST_UNPROCESSED,
        image_id=image_id,
        sidecars=other_half(path),
    )


def _stated_field(scan: Scan, files: list[str]) -> str:
    """Look in the image's XML, or in its DICOM header."""
    if scan.is_pet:
        return ""
    for path in scan.sidecars:
        if path.suffix == ".xml" and (found := _FIELD_STRENGTH.search(path.read_bytes())):
            return tesla(found[1].decode())
    header = read_header(scan.path / files[0]) if scan.path.name != files[0] else None
    return tesla(str(header.get("MagneticFieldStrength", ""))) if header else ""
