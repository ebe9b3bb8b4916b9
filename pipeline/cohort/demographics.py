"""Age, sex, site and field strength, however a table spells them. What is unknown is NaN or ""."""

import numpy as np
import pandas as pd

from hfcn.pipeline.io.tables import to_numbers

_SEXES = {"f": "F", "female": "F", "woman": "F", "m": "M", "male": "M", "man": "M"}


def sex_of(text: str) -> str:
    return _SEXES.get(text.casefold(), text.casefold())


def demographics(people: pd.DataFrame) -> pd.DataFrame:
    cells = people.reindex(columns=["age", "sex", "site", "field_strength"], fill_value="").astype(str)
    age = to_numbers(cells["age"])
    site = cells["site"].groupby(cells["site"].str.casefold()).transform("first")
    return cells.assign(age=age.where(np.isfinite(age)), sex=cells["sex"].map(sex_of), site=site)
