"""ADNI's named splits: train on the people who entered in one phase, and test on those of the other."""

from functools import partial

import pandas as pd

from hfcn.pipeline.cohort.dealing import Split, hold_out
from hfcn.pipeline.cohort.splits import extend_split
from hfcn.pipeline.cohort.visits import baseline_scans
from hfcn.pipeline.study.layout import Study

_SPLITS = {"adni1-to-adni2": ("ADNI1", "ADNI2"), "adni2-to-adni1": ("ADNI2", "ADNI1")}


def write_phase_splits(study: Study, cohort: pd.DataFrame) -> list[str]:
    """Save or extend the splits, if the study has people of both phases. Give their names."""
    if "phase" not in cohort or not {"ADNI1", "ADNI2"} <= set(cohort["phase"]):
        return []
    people = baseline_scans(cohort.assign(diagnosis=cohort.get("diagnosis", ""))).set_index("participant_id")
    for name, (trained, tested) in _SPLITS.items():
        labels = people.loc[people["phase"].isin([trained, tested]), "diagnosis"].str.casefold().to_dict()
        extend_split(study, name, labels, partial(_deal, people.index[people["phase"] == tested].tolist()))
    return list(_SPLITS)


def _deal(tested: list[str], labels: dict[str, str], saved: Split) -> Split:
    earlier = [person for person, side in saved.get(0, {}).items() if side == "test"]
    return hold_out(labels, dict.fromkeys([*earlier, *tested], "test"), saved, seed=0)
