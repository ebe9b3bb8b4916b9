"""The folders of OASIS-1 and OASIS-2."""

import re
from collections.abc import Iterator

from hfcn.pipeline.cohort.downloads.files import IMAGE_ENDING, Listing, other_half
from hfcn.pipeline.cohort.downloads.records import Scan, Tables, Unused

_SESSION = re.compile(r"/(OAS[12]_\d{4})_(MR\d)/(RAW|PROCESSED/MPRAGE/\w+|FSL_SEG)$")
_VERSIONS = {
    r"_sbj_111\.": "SUBJ_111",
    r"mpr-\d(_anon|\.nifti)?\.": "RAW",
    r"_t88_gfc\.": "T88_111",
    r"_t88_masked_gfc\.": "T88_111, masked",
}
"""Best first: a visit's average in its own space, a single scan, and those already in an atlas's space."""
_FIELD_STRENGTH = "1.5"


def is_oasis(listing: Listing) -> bool:
    return any(_SESSION.search(str(folder)) for folder in listing)


def oasis_scans(listing: Listing, tables: Tables) -> Iterator[Scan | Unused]:
    for folder, names in listing.items():
        if found := _SESSION.search(str(folder)):
            for order, name in enumerate(filter(IMAGE_ENDING.search, names)):
                ranks = [
                    (rank, title) for rank, (pattern, title) in enumerate(_VERSIONS.items()) if re.search(pattern, name)
                ]
                path = folder / name
                if not ranks:
                    yield Unused(
                        found[1], found[2], path, "not a T1 or an FDG-PET: tissue labels or another derivative"
                    )
                    continue
                rank, title = ranks[0]
                version = f"{title}, scan {order + 1}" if title == "RAW" else title
                yield Scan(
                    found[1],
                    path,
                    version,
                    (rank, order),
                    found[2],
                    field_strength=_FIELD_STRENGTH,
                    sidecars=other_half(path),
                )
