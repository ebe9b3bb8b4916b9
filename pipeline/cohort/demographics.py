"""Age, sex and site, however a table spells them. What is unknown is NaN or ""."""

import numpy as np
import pandas as pd

from hfcn.pipeline.io.tables import to_numbers

_SEXES = {"f": "F", "female": "F", "woman": "F", "m": "M", "male": "M", "man": "M"}


def demographics(people: pd.DataFrame) -> pd.DataFrame:
    cells = people.reindex(columns=["age", "sex", "site"], fill_value="").astype(str)
    age, sex = to_numbers(cells["age"]), cells["sex"].str.casefold()
    site = cells["site"].groupby(cells["site"].str.casefold()).transform("first")
    return pd.DataFrame({"age": age.where(np.isfinite(age)), "sex": sex.map(_SEXES).fillna(sex), "site": site})
