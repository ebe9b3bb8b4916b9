"""The people of a study whom a method can take, with their features and biomarkers if it reads those."""

from dataclasses import dataclass, field, replace

import pandas as pd

from hfcn.pipeline.cohort.biomarkers import read_biomarkers
from hfcn.pipeline.cohort.classes import Classes
from hfcn.pipeline.cohort.people import Needs, Selection, select_people
from hfcn.pipeline.errors import InputError, unknown
from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.features.matrix import FeatureMatrix, feature_matrix
from hfcn.pipeline.features.store import MEASURED, About, imported_names, modality_names, require_free_names
from hfcn.pipeline.features.table_columns import codes_for
from hfcn.pipeline.io.tables import column_key
from hfcn.pipeline.methods.settings import TrainSettings
from hfcn.pipeline.study.layout import SCAN_KEY, Study
from hfcn.pipeline.workflows.scan_features import measure_scans


@dataclass(frozen=True)
class Inputs:
    """Who can take part, and with what.

    Attributes:
        features: Indexed by participant and session.
        modalities: Those of `features`.
    """

    selection: Selection
    features: pd.DataFrame | None = None
    modalities: dict[str, About] = field(default_factory=dict)

    @property
    def uses_scans(self) -> bool:
        return self.features is None or any(about.settings for about in self.modalities.values())


def gather_inputs(study: Study, settings: TrainSettings, executor: Executor, *, training: bool = True) -> Inputs:
    """Measure any features that the scans still lack. Only for `training` must every class be there."""
    method, classes = settings.new_method(), Classes.parse(settings.classes)
    if method.reads == "scans":
        needs = Needs(later=training and settings.sessions == "all")
        return Inputs(select_people(study, settings.target, classes, needs, every_class=training))
    cohort = study.read_cohort()
    matrix = feature_matrix(
        study,
        _ready_modalities(study, settings.modalities or method.usual_modalities, executor),
        cohort.columns,
        training=training,
    )
    measured = any(about.settings for about in matrix.about.values())
    needs = Needs(measured, _availability(matrix), unlabelled=training and method.takes_unlabelled)
    selection = select_people(study, settings.target, classes, needs, every_class=training)
    notes = [about.left_out_sentence(name) for name, about in matrix.about.items() if about.left_out]
    if matrix.barred:
        notes.append(f"No features, as the cohort has these columns too: {', '.join(matrix.barred)}.")
    people, others = selection.people, selection.others
    values = matrix.values.loc[pd.MultiIndex.from_frame(pd.concat([people, others])[SCAN_KEY])]
    if training and (codes := codes_for(values[: len(people)], people["diagnosis"])):
        notes.append(f"No features, as they are codes for the classes: {', '.join(codes)}.")
        values = values.drop(columns=codes)
    if gaps := int(values.isna().sum().sum()):
        notes.append(f"Missing values, each filled from its fold's training people: {gaps} of {values.size}.")
    if training and method.biomarkers:
        known = cohort[SCAN_KEY].join(read_biomarkers(study.cohort, cohort, method.biomarkers, selection.target))
        people, others = people.merge(known), others.merge(known)
    selection = replace(selection, people=people, others=others, notes=[*selection.notes, *notes])
    return Inputs(selection, values, matrix.about)


def _ready_modalities(study: Study, asked: str | None, executor: Executor) -> list[str]:
    """By default take all that the study has, and in a study without any, what its scans give."""
    names = sorted({column_key(name) for name in (asked or "").split(",")} - {""}) or modality_names(study)
    wanted = set(names or MEASURED).intersection(MEASURED).difference(imported_names(study))
    if wanted and study.scans.exists():
        require_free_names(study)
        measure_scans(study, jobs=executor.jobs, slurm=executor.slurm, modalities=wanted if asked else MEASURED)
    present = modality_names(study)
    if not present:
        raise InputError(f"{study.root} has no features. Preprocess its scans, or give tables to: hfcn features")
    for name in (name for name in names if asked and name not in present):
        raise unknown("modality", name, present, where=str(study.features))
    return names if asked else present


def _availability(matrix: FeatureMatrix) -> pd.DataFrame:
    lacks = [" and ".join(matrix.present.columns[~row]) for row in matrix.present.to_numpy()]
    return pd.DataFrame({"lacks": pd.Series(lacks, matrix.present.index), "content": matrix.contents()})
