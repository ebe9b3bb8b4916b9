"""The best patches of a few patients, with the evidence in each (H-FCN Fig. 8)."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from nibabel.affines import apply_affine

from hfcn.pipeline.io.images import read_affine, read_volume
from hfcn.pipeline.io.volume import Grid
from hfcn.pipeline.locations.table import AXES
from hfcn.pipeline.reports.brain import overlay, show_slice
from hfcn.pipeline.study.layout import Study
from hfcn.pipeline.study.run import Run

_PEOPLE, _PATCHES = 6, 4


def choose_patients(predictions: pd.DataFrame, positive: str) -> pd.DataFrame:
    """Take patients evenly from the highest score to the lowest, so that the model's misses show too."""
    patients = predictions[predictions["diagnosis"] == positive].sort_values(f"p_{positive}", ascending=False)
    return patients.iloc[np.linspace(0, len(patients) - 1, min(_PEOPLE, len(patients))).round().astype(int)]


def patients_figure(
    study: Study, run: Run, patients: pd.DataFrame, evidence: pd.DataFrame, locations: pd.DataFrame
) -> Figure:
    """Draw a column for each patient, and in it the coronal slices of their fold's patches with the lowest loss."""
    score = f"p_{patients['diagnosis'].iloc[0]}"
    places = locations.query("level == 'patch'").assign(patch=locations["patches"], fold=locations["fold"].astype(str))
    coordinates = [f"{x:.0f}, {y:.0f}, {z:.0f} mm" for x, y, z in places[AXES].to_numpy()]
    places["name"] = places["anatomy"].str.split(",").str[0].where(places["anatomy"] != "", coordinates)
    patches = evidence.merge(places[["fold", "patch", "name", "loss", "size_mm"]], on=["fold", "patch"])
    best = patches.sort_values("loss").groupby(["fold", "participant_id"]).head(_PATCHES)
    columns = [best.merge(patients.loc[[row], ["fold", "participant_id"]]) for row in patients.index]
    rows = max(map(len, columns))
    figure = Figure(figsize=(1.5 * max(len(columns), 2) + 0.8, 1.75 * rows + 0.6))
    panels = figure.subplots(rows, len(columns), squeeze=False).T
    heats = []
    for column, own, (_, patient) in zip(panels, columns, patients.iterrows(), strict=True):
        column[0].set_title(f"{patient['participant_id'][:18]}\n{score} = {patient[score]:.2f}", fontsize=8)
        slices = _slices(study, run, patient, own)
        for axes in column[len(slices) :]:
            axes.set_axis_off()
        for axes, (image, heat), (_, patch) in zip(column, slices, own.iterrows(), strict=False):
            show_slice(axes, image)
            axes.set_xlabel(f"{patch['name']}\n{score} = {patch[score]:.2f}", fontsize=7)
            heats += [] if heat is None else [(axes, heat)]
    if heats:
        top = float(np.percentile([heat for _, heat in heats], 99.5))
        colours = [overlay(axes, heat, top) for axes, heat in heats]
        figure.colorbar(colours[0], ax=panels, label=f"Evidence for {score[2:]} (log-odds)", shrink=0.6, pad=0.02)
    return figure


def _slices(
    study: Study, run: Run, patient: pd.Series, patches: pd.DataFrame
) -> list[tuple[np.ndarray, np.ndarray | None]]:
    """Cut each patch through its centre, or where there is a heat map through the slice with the most evidence."""
    files = study.scan_files(patient["participant_id"], patient["session_id"])
    scan, to_raw = read_volume(files.image), read_affine(files.affine)
    white = np.percentile(scan.data[scan.data > 0], 99.5)
    heat_map = read_volume(path) if (path := run.heat_map(files, "T1w")).exists() else None
    slices = []
    for centre_mm, size in zip(patches[AXES].to_numpy(float), patches["size_mm"], strict=True):
        points_mm = Grid.cube(centre_mm.round(), size).points_mm()
        heat = heat_map.sample(apply_affine(to_raw, points_mm)) if heat_map else None
        index = size // 2 if heat is None else np.maximum(heat, 0).sum((0, 2)).argmax()
        slices.append((scan.sample(points_mm[:, index]) / white, None if heat is None else heat[:, index]))
    return slices
