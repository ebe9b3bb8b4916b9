"""The parts of a methods paragraph that all methods share: people, preprocessing and evaluation."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import pandas as pd

from hfcn.pipeline.features.store import About
from hfcn.pipeline.io.template import Template
from hfcn.pipeline.preprocess.outcome import settings_from_text
from hfcn.pipeline.reports.references import numbered


def methods_paragraph(
    people: pd.DataFrame,
    summary: Mapping[str, Any],
    template: Template,
    modalities: Mapping[str, About],
    method_text: str,
) -> tuple[str, list[str]]:
    """Give the paragraph and its references."""
    counts = people.drop_duplicates("participant_id")["diagnosis"].value_counts()
    classes = ", ".join(f"{counts.get(name, 0)} {name}" for name in summary["about"]["classes"])
    simulated = "simulated " if summary["about"]["simulated"] else ""
    sentences = [
        f"One {'visit' if modalities else 'T1-weighted scan'} of each of {counts.sum()} {simulated}people ({classes}) "
        f"was analysed with hfcn {version('hfcn')}.",
        *(_preprocessing(settings, template) for settings in sorted(set(people["registration"]) - {""})),
        *(about.text for about in modalities.values()),
        method_text,
        "Places were named by the AAL atlas [@aal]." if template.label_names and summary["levels"] else "",
        _evaluation(people, tested="test" in summary, calibrated=summary["calibration"]["fitted"]),
    ]
    return numbered(" ".join(filter(None, sentences)))


def _preprocessing(registration: str, template: Template) -> str:
    settings = settings_from_text(registration)
    space = "the Colin27 template [@colin27]" if template.name == "Colin27" else "the study's own template"
    if settings["engine"] == "simulated":
        return f"Scans were generated in alignment with {space}, and their known deformations served as warps."
    grid = f"on a {float(settings['spacing_mm']):g} mm grid"
    in_torch = settings["engine"] == "torch"
    if settings["aligned"] == "True":
        affine = f"Scans came skull-stripped and affinely aligned to {space}."
    else:
        affine = (
            "Scans that had a skull were stripped with deepbet [@deepbet]; all were corrected for bias with N4 [@n4] "
            f"and affinely aligned to {space} {'by maximising correlation' if in_torch else 'with ANTs'}, {grid}."
        )
    if settings["engine"] == "none":
        return f"{affine} No warp was estimated, so corresponding points share their aligned coordinates."
    warp = "ANTs SyN [@ants], with mutual information"
    if in_torch:
        warp = "hfcn's greedy diffeomorphic registration in PyTorch, with local correlation"
    return f"{affine} Corresponding points were found by {warp}, {grid}."


def _evaluation(people: pd.DataFrame, *, tested: bool, calibrated: bool) -> str:
    folds, sides = people["fold"].nunique(), people.drop_duplicates(["participant_id", "split"])["split"].value_counts()
    if folds > 1:
        split = f"People were split into {folds} folds, and the folds' predictions were pooled"
    else:
        train, val, test = (sides.get(side, 0) for side in ("train", "val", "test"))
        split = f"People were split into {train} for training, {val} for validation and {test} for testing"
    decision = "Probabilities were not calibrated, and each person was given the likeliest class"
    if calibrated:
        decision = (
            "Log-probabilities were scaled and shifted on the validation people, and set to the training people's "
            "class shares; each person was given the class that was likeliest under equal shares"
        )
    return (
        f"{split}{'' if tested else '; the test people were not scored'}. {decision}. "
        f"The {'approximate ' if folds > 1 else ''}95% intervals are Wilson's for proportions and Newcombe's "
        "for the area under the ROC curve."
    )
