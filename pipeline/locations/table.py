"""Tables of locations: a user's coordinates, and a run's `locations.tsv`."""

from pathlib import Path

import numpy as np
import pandas as pd

from hfcn.pipeline.errors import InputError
from hfcn.pipeline.io.tables import read_table, to_numbers
from hfcn.pipeline.io.template import Template

MAX_LOCATIONS = 512
AXES = ["x", "y", "z"]


def read_coordinates(path: Path, template: Template) -> pd.DataFrame:
    """Read and check a user's `x`, `y` and `z`. Of a table with `level` and `fold`, give the patches and their fold."""
    table = read_table(path, AXES, ["fold", "level"])
    if "level" in table:
        table = table[table["level"].str.casefold() != "region"]
    columns = [*AXES, *table.columns.intersection(["fold"])]
    # Coordinates copied from a paper have typographic minus signs.
    points = table[columns].replace("[\N{MINUS SIGN}\N{EN DASH}]", "-", regex=True).apply(to_numbers)
    if points.empty:
        raise InputError(f"{path} lists no locations.")
    for column in columns:
        for row in points.index[~np.isfinite(points[column])]:
            raise InputError(f'{path}, row {row}: {column} is "{table.at[row, column]}", not a number.')
    if (points["fold"].value_counts().max() if "fold" in points else len(points)) > MAX_LOCATIONS:
        raise InputError(f"{path} lists more than the limit of {MAX_LOCATIONS} locations.")
    for row in points.index[points.duplicated()]:
        raise InputError(f"{path}, row {row}: this location is listed twice.")
    for row, *point_mm in points[AXES].itertuples():
        if not template.holds(np.array(point_mm)):
            spans = ", ".join(
                f"{axis} {low:g} to {high:g}" for axis, (low, high) in zip(AXES, template.extent_mm.T, strict=True)
            )
            raise InputError(
                f"{path}, row {row}: ({', '.join(f'{mm:g}' for mm in point_mm)}) is outside the brain, or in the "
                "cerebellum, which is removed from patches. "
                f"Give RAS millimetres in the study's template, not voxels; its brain spans {spans}."
            )
    return points


def read_locations(path: Path) -> pd.DataFrame:
    """Read a `locations.tsv` that a run wrote, with its columns' types."""
    table = read_table(path, ["fold", "level", *AXES])
    numbers = {column: to_numbers(table[column]) for column in [*AXES, "loss", "importance", "effect"]}
    return table.assign(**numbers, kept=table["kept"] == "True").astype({"fold": int, "size_mm": int})
