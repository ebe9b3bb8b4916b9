"""Age, sex, site and field strength, however a table spells them. What is unknown is NaN or ""."""

import numpy as np
import pandas as pd

from hfcn.pipeline.io.tables import to_numbers

_SEXES = {"f": "F", "female": "F", "woman": "F", "m": "M", "male": "M", "man": "M"}


def sex_of(text: str) -> str:
    return _SEXES.get(text.casefold(), text.casefold())


def ages_of(cells: pd.Series) -> pd.Series:
    """ADNI writes -1 or -4 for a missing value."""
    ages = to_numbers(cells)
    return ages.where(np.isfinite(ages) & (ages >= 0))


def demographics(people: pd.DataFrame) -> pd.DataFrame:
    cells = people.reindex(columns=["age", "sex", "site", "field_strength"], fill_value="").astype(str)
    site = cells["site"].groupby(cells["site"].str.casefold()).transform("first")
    return cells.assign(age=ages_of(cells["age"]), sex=cells["sex"].map(sex_of), site=site)
