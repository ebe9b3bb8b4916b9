"""BIDS, and Clinica's CAPS."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hfcn.pipeline.cohort.downloads.cells import tesla
from hfcn.pipeline.cohort.downloads.files import Listing
from hfcn.pipeline.cohort.downloads.records import Scan, Tables, Unused
from hfcn.pipeline.errors import InputError

_BIDS = re.compile(r"/(sub-[^/_]+)/(?:(ses-[^/_]+)/)?(anat|pet)$")
_CAPS = re.compile(r"/subjects/(sub-[^/_]+)/(ses-[^/_]+)/t1_linear$")
_IMAGE = re.compile(r"(.*)_([^_]+)\.nii(\.gz)?")
_PET_RANKS = {"coregiso": 0, "coregavg": 1}


def is_bids(listing: Listing) -> bool:
    return any(_BIDS.search(str(folder)) for folder in listing)


def is_caps(listing: Listing) -> bool:
    return any(_CAPS.search(str(folder)) for folder in listing)


def bids_scans(listing: Listing, tables: Tables) -> Iterator[Scan | Unused]:
    for folder, names in listing.items():
        if not (found := _BIDS.search(str(folder))):
            continue
        person, session, root = found[1], found[2] or "", Path(str(folder)[: found.start()])
        for order, image in enumerate(filter(None, map(_IMAGE.fullmatch, names))):
            path, entities = folder / image[0], dict(re.findall(r"([a-z]+)-([^_]+)", image[1]))
            sidecars = [folder / name for name in [f"{image[1]}_{image[2]}.json"] if name in names]
            inherited = [root / name for name in [f"{image[2]}.json"] if name in listing.get(root, ())]
            facts = _sidecar_facts([*inherited, *sidecars]) if image[2] in ("T1w", "pet") else {}
            version = "_".join(f"{key}-{value}" for key, value in entities.items() if key not in ("sub", "ses"))
            tracer = f"{entities.get('trc', '')} {entities.get('acq', '')} {facts.get('TracerName', '')}".casefold()
            if image[2] == "pet" and ("fdg" in tracer or "fluorodeoxyglucose" in tracer):
                rank = _PET_RANKS.get(entities.get("rec", ""), len(_PET_RANKS))
                yield Scan(person, path, version or "pet", (rank, order), session, is_pet=True, sidecars=sidecars)
            elif image[2] == "T1w" and "ce" not in entities and entities.get("part", "mag") == "mag":
                run = int(entities["run"]) if entities.get("run", "").isdecimal() else 0
                field = tesla(str(facts.get("MagneticFieldStrength", "")))
                ranks = (len(entities.keys() - {"run"}), run, order)
                yield Scan(person, path, version or "T1w", ranks, session, field_strength=field, sidecars=sidecars)
            else:
                yield Unused(person, session, path, f"not a T1 or an FDG-PET: {image[0]}")


def _sidecar_facts(paths: list[Path]) -> dict[str, Any]:
    facts: dict[str, Any] = {}
    for path in paths:
        try:
            facts |= json.loads(path.read_bytes())
        except (ValueError, TypeError) as error:
            raise InputError(f"{path} is not a valid JSON sidecar: {error}.") from error
    return facts


def caps_scans(listing: Listing, tables: Tables) -> Iterator[Scan | Unused]:
    """A cropped and an uncropped image are one scan. The crop can clip the brain, so the other is taken."""
    for folder, names in listing.items():
        if found := _CAPS.search(str(folder)):
            for name in (name for name in names if re.search(r"_space-.*_T1w\.nii(\.gz)?$", name)):
                cropped = "_desc-Crop" in name
                yield Scan(found[1], folder / name, "t1-linear" + ", cropped" * cropped, (cropped,), found[2])
