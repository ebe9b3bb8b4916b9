"""Who is in a study, as in the H-FCN paper's Table 1, and who is not."""

import pandas as pd

from hfcn.pipeline.cohort.demographics import demographics
from hfcn.pipeline.cohort.exclusions import count_reasons
from hfcn.pipeline.io.tables import to_numbers
from hfcn.pipeline.reports.wording import Table, counts_text

_ORDER = ["NC", "SMC", "EMCI", "sMCI", "MCI", "pMCI", "AD"]


def table_one(people: pd.DataFrame) -> Table:
    """Describe each diagnosis, within each of ADNI's phases. `people` has one row for each person."""
    cells = people.reindex(columns=["phase", "diagnosis", "education", "mmse", "pet"], fill_value="")
    known = demographics(people).assign(education=to_numbers(cells["education"]), mmse=to_numbers(cells["mmse"]))
    groups = known.groupby([cells["phase"], cells["diagnosis"].replace("", "unlabelled")])
    rows = [["Phase", "Diagnosis", "People", "Male/female", "Age", "Education", "MMSE", "Field (T)", "With PET"]]
    for (phase, diagnosis), group in sorted(groups, key=lambda pair: _position(*pair[0])):
        sexes = f"{sum(group['sex'] == 'M')}/{sum(group['sex'] == 'F')}" if (known["sex"] != "").any() else "–"
        means = [_mean(group[column]) for column in ("age", "education", "mmse")]
        pets = str(sum(cells.loc[group.index, "pet"] != "") or "–")
        rows.append(
            [phase or "–", diagnosis, str(len(group)), sexes, *means, counts_text(group["field_strength"]), pets]
        )
    filled = [any(row[column] != "–" for row in rows[1:]) for column in range(len(rows[0]))]
    return [[cell for cell, shown in zip(row, filled, strict=True) if shown] for row in rows]


def _position(phase: str, diagnosis: str) -> tuple[str, int, str]:
    return phase.replace("GO", "1+"), _ORDER.index(diagnosis) if diagnosis in _ORDER else len(_ORDER), diagnosis


def _mean(values: pd.Series) -> str:
    return f"{values.mean():.1f}" + (f" ± {values.std():.1f}" if values.count() > 1 else "") if values.count() else "–"


def exclusions_table(excluded: pd.DataFrame) -> Table:
    return [["Left out", "Reason"], *([str(count), str(reason)] for reason, count in count_reasons(excluded).items())]
