"""What became of a scan, and whether that still holds."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from hfcn.pipeline.io.files import digest, file_digest, file_stamp, read_json, write_json
from hfcn.pipeline.io.scans import image_files
from hfcn.pipeline.io.template import Template
from hfcn.pipeline.preprocess.settings import Registration
from hfcn.pipeline.study.scan_files import ScanFiles

RECIPE = 3
"""Raise this with any change that alters a scan's results, so that stored ones are made again."""


@dataclass(frozen=True)
class Outcome:
    """The record kept beside a scan's results.

    Attributes:
        reason: Why the scan failed, or "".
        content: Identifies the voxels, to find one image under two names.
        source: Identifies the bytes of the input file.
        stamp: Spares reading an input that has not been touched.
        series: The one taken from a DICOM folder.
        overruled: The user had passed the scan, so the gate did not stop the work.
    """

    reason: str = ""
    figures: dict[str, float] = field(default_factory=dict)
    content: str = ""
    source: str = ""
    stamp: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    series: str = ""
    overruled: bool = False
    has_results: bool = False

    def save(self, files: ScanFiles) -> None:
        write_json(files.outcome, asdict(self))


@dataclass(frozen=True)
class Recipe:
    """Everything but the scan that decides its results.

    Attributes:
        aligned: The scans come stripped and affinely aligned to the template.
    """

    template: Template
    registration: Registration = field(default_factory=Registration)
    aligned: bool = False

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "recipe": RECIPE,
            "engine": self.registration.engine,
            "spacing_mm": float(self.registration.spacing_mm),
            "aligned": self.aligned,
            "template": self.template.identity,
        }


def settings_text(settings: Mapping[str, Any]) -> str:
    """Spell a scan's settings for the column `registration`."""
    return " ".join(f"{name}={value}" for name, value in settings.items())


def settings_from_text(text: str) -> dict[str, Any]:
    return dict(pair.split("=") for pair in text.split())


def source_of(t1: Path) -> str:
    return digest([file_digest(path) for path in image_files(t1)])


def stamp_of(t1: Path) -> str:
    return digest(str(t1), [file_stamp(path) for path in image_files(t1)])


def stored_outcome(files: ScanFiles) -> Outcome | None:
    """Read a scan's record, unless it or one of its results is gone."""
    if not files.outcome.exists():
        return None
    outcome = Outcome(**read_json(files.outcome))
    needed = [*files.results().values(), files.fingerprint] if outcome.has_results else []
    return outcome if all(path.exists() for path in needed) else None


def still_holds(outcome: Outcome, t1: Path, recipe: Recipe, overruled: bool) -> bool:
    if overruled and not (outcome.has_results or outcome.overruled):
        return False
    return outcome.settings == recipe.settings and (outcome.stamp == stamp_of(t1) or outcome.source == source_of(t1))
