"""Account for the files of a download that are neither scans nor label tables."""

from collections.abc import Collection, Iterator
from pathlib import Path

from hfcn.pipeline.cohort.downloads.files import ARCHIVES, Listing, other_half
from hfcn.pipeline.cohort.downloads.records import Scan, Unused

_UNKNOWN = "not a scan or a label table that this layout has"


def other_files(
    listing: Listing, scans: list[Scan], unused: list[Unused], tables: Collection[Path]
) -> Iterator[Unused]:
    """Yield what no row accounts for. A row stands for its scan's sidecars, and for all files in a DICOM folder."""
    images = {scan.path for scan in scans} | {item.path for item in unused if item.path not in tables}
    known = {*map(str, (*images, *tables)), *(str(path) for scan in scans for path in scan.sidecars)}
    known.update(str(half) for item in unused for half in other_half(item.path))
    for folder, names in listing.items():
        text = str(folder)
        if not any("/".join(text.split("/")[:depth]) in known for depth in range(2, text.count("/") + 2)):
            for name in (name for name in names if f"{text}/{name}" not in known):
                reason = "an archive, which must be unpacked" if name.lower().endswith(ARCHIVES) else _UNKNOWN
                yield Unused("", "", folder / name, reason)
