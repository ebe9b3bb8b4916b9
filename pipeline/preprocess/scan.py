"""One raw scan through every step and the quality gate (H-FCN §3.2 and §4.1.1)."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hfcn.pipeline.errors import ScanError
from hfcn.pipeline.io.images import content_digest
from hfcn.pipeline.io.scans import read_scan_and_series
from hfcn.pipeline.io.volume import Volume
from hfcn.pipeline.preprocess import gate
from hfcn.pipeline.preprocess.align import alignments, on_template_grid
from hfcn.pipeline.preprocess.outcome import Outcome, Recipe, source_of, stamp_of
from hfcn.pipeline.preprocess.picture import write_picture
from hfcn.pipeline.preprocess.quality import warp_figures
from hfcn.pipeline.preprocess.register import fit_warp, no_warp
from hfcn.pipeline.preprocess.results import Aligned, write_results
from hfcn.pipeline.preprocess.strip import find_brain, own_outline
from hfcn.pipeline.study.scan_files import ScanFiles


@dataclass
class _Faults:
    """Stops at the first fault, unless the user has overruled the gate."""

    overruled: bool
    found: list[str] = field(default_factory=list)

    def check(self, fault: str) -> None:
        if fault and not self.overruled:
            raise ScanError(fault)
        self.found += [fault] if fault else []


class _Attempt(NamedTuple):
    aligned: Aligned
    fields: tuple[Volume, Volume] | None
    figures: dict[str, float]
    exceeded: gate.Limit | None


def preprocess_scan(t1: Path, files: ScanFiles, recipe: Recipe, overruled: bool = False) -> Outcome:
    """Write a scan's results, or record why it has none. With `overruled`, write them even if it fails the gate."""
    files.clear()
    stamp, source, faults = stamp_of(t1), source_of(t1), _Faults(overruled)
    figures: dict[str, float] = {}
    content = series = ""
    try:
        scan, series = read_scan_and_series(t1)
        content = content_digest(scan)
        faults.check(gate.fault_of_image(scan))
        aligned, fields, figures, exceeded = _first_that_passes(_alignments(scan, recipe, faults), recipe, overruled)
        write_picture(files.picture, aligned.image, recipe.template)
        faults.check(exceeded.reason(figures) if exceeded else "")
        assert fields is not None
        write_results(files, aligned, *fields, recipe.template)
        reason, has_results = next(iter(faults.found), ""), True
    except ScanError as error:
        reason, has_results = str(error), False
    outcome = Outcome(reason, figures, content, source, stamp, recipe.settings, series, overruled, has_results)
    outcome.save(files)
    return outcome


def _alignments(scan: Volume, recipe: Recipe, faults: _Faults) -> Iterator[Aligned]:
    if recipe.aligned:
        mask = own_outline(scan)
        faults.check(gate.fault_of_brain(scan, mask, whole=False))
        return iter([on_template_grid(scan, mask, np.eye(4), recipe.template)])
    mask, pose = find_brain(scan, recipe.template, gpu=recipe.registration.engine == "torch")
    faults.check(gate.fault_of_brain(scan, mask, whole=True))
    return alignments(scan, mask, pose, recipe.template, recipe.registration)


def _first_that_passes(candidates: Iterator[Aligned], recipe: Recipe, overruled: bool) -> _Attempt:
    """Try further starting poses while that may help. If none passes, the first stands."""
    first = _warp(next(candidates), recipe, overruled)
    if gate.first_exceeded(first.figures, tuple(limit for limit in _limits(recipe) if limit.retry)):
        others = (_warp(aligned, recipe, False) for aligned in candidates)
        with suppress(ScanError):  # A wild start can leave the template altogether.
            return next((attempt for attempt in others if not attempt.exceeded), first)
    return first


def _limits(recipe: Recipe) -> tuple[gate.Limit, ...]:
    return gate.limits_of(recipe.registration.engine, recipe.registration.spacing_mm)


def _warp(aligned: Aligned, recipe: Recipe, overruled: bool) -> _Attempt:
    figures, template, limits = aligned.figures, recipe.template, _limits(recipe)
    if recipe.registration.engine == "none":
        exceeded = gate.first_exceeded(figures, (*limits, gate.WITHOUT_WARP))
        return _Attempt(aligned, (no_warp(template),) * 2, figures, exceeded)
    if (exceeded := gate.first_exceeded(figures, limits)) and not overruled:
        return _Attempt(aligned, None, figures, exceeded)
    fields = fit_warp(aligned.image, template, recipe.registration)
    figures = figures | warp_figures(aligned.image, fields[0], template)
    return _Attempt(aligned, fields, figures, gate.first_exceeded(figures, limits))
