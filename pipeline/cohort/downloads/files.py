"""List a download's files once."""

import os
import re
from collections.abc import Collection
from pathlib import Path

Listing = dict[Path, list[str]]
"""The names of the files in each folder."""

_OF_A_STUDY = {"dataset_description.json", "cohort.tsv", "excluded.tsv"}
_NOT_RAW = {"derivatives", "sourcedata", "code", "phenotype"}
ARCHIVES = (".zip", ".tar.gz", ".tar")
IMAGE_ENDING = re.compile(r"\.(nii|nii\.gz|mgz|mgh|hdr)$", re.IGNORECASE)


def list_files(root: Path, skipped: Collection[Path]) -> Listing:
    """Follow links, once each. Leave out hidden files, archives' clutter, and studies."""
    listing, seen = {}, {os.path.realpath(path) for path in skipped}
    for folder, folders, names in os.walk(root, followlinks=True, onerror=_raise):
        if (real := os.path.realpath(folder)) in seen or set(names) >= _OF_A_STUDY:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "__MACOSX")
        if names := sorted(name for name in names if not name.startswith((".", "~$"))):
            listing[Path(folder)] = names
    return listing


def _raise(error: OSError) -> None:
    raise error  # A folder that cannot be read would otherwise vanish.


def looks_like_dicom(name: str) -> bool:
    """DICOM files end in .dcm or .ima, in a number, or in nothing."""
    return bool(re.search(r"\.(dcm|dicom|ima|\d+)$|^[^.]*\d[^.]*$", name, re.IGNORECASE))


def other_half(path: Path) -> list[Path]:
    """Name the files that go with a .hdr."""
    return [path.with_suffix(ending) for ending in (".img", ".mat")] if path.suffix == ".hdr" else []


def without_bids_extras(root: Path, listing: Listing) -> Listing:
    """A BIDS data set keeps what it was made from, and what was made of it, in folders of its own."""

    def is_extra(parts: tuple[str, ...]) -> bool:
        return any(
            part in _NOT_RAW and "dataset_description.json" in listing.get(root.joinpath(*parts[:depth]), ())
            for depth, part in enumerate(parts)
        )

    return {folder: names for folder, names in listing.items() if not is_extra(folder.parts[len(root.parts) :])}


def files_ending(listing: Listing, endings: tuple[str, ...]) -> list[Path]:
    return [folder / name for folder, names in listing.items() for name in names if name.lower().endswith(endings)]
