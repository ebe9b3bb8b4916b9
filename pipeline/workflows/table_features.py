"""Bring tables of features and of labels into a study. Everything is checked before anything is written."""

from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from hfcn.pipeline.cohort.downloads.label_files import labels_sentence, read_labels
from hfcn.pipeline.cohort.downloads.records import Unused, person_key
from hfcn.pipeline.cohort.exclusions import read_exclusions, write_exclusions
from hfcn.pipeline.cohort.phases import write_phase_splits
from hfcn.pipeline.cohort.relabel import with_labels
from hfcn.pipeline.cohort.settings import CohortRules
from hfcn.pipeline.cohort.table import check_people
from hfcn.pipeline.cohort.visits import baseline_scans
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.execution.progress import say
from hfcn.pipeline.features import store, table_modalities
from hfcn.pipeline.features.table_columns import CONSTANT, unfit_by_values
from hfcn.pipeline.features.table_people import Roster
from hfcn.pipeline.features.table_reader import FeatureTable, read_feature_table
from hfcn.pipeline.io.files import exclusive
from hfcn.pipeline.io.tables import write_table
from hfcn.pipeline.study.layout import SCAN_KEY, Study

_STEP = "feature tables"
_LONGEST_LIST = 2000
_NO_FEATURES = "in a label table, but in no feature table"
Modalities = dict[str, tuple[pd.DataFrame, store.About]]


def import_tables(root: Path, given: Sequence[Path | str], label_paths: Sequence[Path], rules: CohortRules) -> Study:
    tables = [(name, read_feature_table(path)) for name, path in map(table_modalities.name_and_path, given)]
    labels, kinds = read_labels([], label_paths, any_table=False)
    if not kinds and not Study(root).cohort.exists():
        raise InputError("name the table of diagnoses with --labels. It may be one of the feature tables.")
    labelled = [person.participant_id for person in labels.people.values()]
    for _, table in tables:
        if table.path.resolve().parent == Study(root).features.resolve():
            raise InputError(f"{table.path} lies where the study writes its own tables. Keep yours elsewhere.")
        table_modalities.require_common_people(table, labelled, " or ".join(map(str, kinds)))
    study = Study.open_or_create(root)
    with exclusive(study.root):
        earlier = study.read_cohort() if study.cohort.exists() else pd.DataFrame(columns=[*SCAN_KEY, "t1"], dtype=str)
        baselines = baseline_scans(earlier)[SCAN_KEY].itertuples(index=False, name=None)
        roster = Roster(labels, rules, {person_key(key[0]): key for key in baselines})
        if not kinds:
            for _, table in tables:
                table_modalities.require_common_people(table, earlier["participant_id"].tolist(), str(study.cohort))
        roster.admit([table for _, table in tables])
        parts = [(name, table, roster.baseline_values(table)) for name, table in tables]
        cohort, notes = _grown_cohort(study, earlier, roster, tables, kinds)
        modalities = _modalities(study, parts, cohort)

        write_table(study.cohort, cohort)
        for name, (values, about) in modalities.items():
            store.write_modality(study, name, values, about)
        _write_exclusions(study, roster, {*kinds, *(table.path for _, table in tables)})
        write_phase_splits(study, cohort)
    for note in notes:
        say(note)
    return study


def _grown_cohort(
    study: Study, earlier: pd.DataFrame, roster: Roster, tables: list[tuple[str, FeatureTable]], kinds: dict[Path, str]
) -> tuple[pd.DataFrame, list[str]]:
    """Add the tables' new people and the labels, and say what changed."""
    everyone = pd.DataFrame(roster.baselines.values(), columns=SCAN_KEY, dtype=str)
    joining = everyone[~everyone["participant_id"].isin(earlier["participant_id"])]
    cohort, notes = pd.concat([earlier, joining]), list[str]()
    cohort = cohort.assign(diagnosis=cohort.get("diagnosis", "")).fillna("").astype(str)
    if kinds:
        cohort, notes = with_labels(cohort, roster.labels, roster.rules, next(iter(kinds)))
        notes.insert(0, labels_sentence(kinds))
    if unlisted := (~joining["participant_id"].map(person_key).isin(roster.labels.people.keys())).sum():
        notes.append(f"New people who are in no label table of this call, and so are unlabelled: {unlisted}.")
    if in_both := _features_among(cohort.columns.difference(earlier.columns, sort=False), study, tables, kinds):
        listed = ", ".join(in_both)[:_LONGEST_LIST]
        notes.append(f"Features, although a label table holds them. Check that none is a score: {listed}.")
    check_people(cohort := cohort.drop(columns=in_both))
    return cohort, notes


def _features_among(
    columns: pd.Index, study: Study, tables: list[tuple[str, FeatureTable]], label_paths: Collection[Path]
) -> list[str]:
    """Tell features from labels in a file that gives both, now or earlier. A column of two values is a label."""
    both = [table.values for _, table in tables if table.path in label_paths]
    stored = (store.read_modality(study, name) for name in store.imported_names(study))
    both += [values for values in stored if values.columns.isin(columns).mean() > 0.5]
    features = {column for values in both for column in values.columns[values.nunique() != 2]}
    return [column for column in columns if column in features]


def _modalities(study: Study, parts: list[tuple[str, FeatureTable, pd.DataFrame]], cohort: pd.DataFrame) -> Modalities:
    names = list(dict.fromkeys(name for name, _, _ in parts))
    others = {name: store.read_modality(study, name) for name in store.modality_names(study) if name not in names}
    if len(others) + len(names) > table_modalities.MAX_MODALITIES:
        raise InputError(
            f"a study has up to {table_modalities.MAX_MODALITIES} modalities. Join tables: --table NAME=FILE repeats."
        )
    modalities = {}
    for name in names:
        own = [(table, values) for each, table, values in parts if each == name]
        first, values = own[0][0], table_modalities.joined(own)
        if name in store.MEASURED and study.scans.exists():
            raise InputError(f'"{name}" is what the scans give. Name this otherwise: --table my_{name}={first.path}')
        for other, theirs in others.items():
            if values.index.intersection(theirs.index).empty:
                table_modalities.require_common_people(first, set(theirs.index.get_level_values(0)), other)
        left_out = unfit_by_values(values, cohort.set_index(SCAN_KEY).loc[values.index])
        left_out = table_modalities.repeated_columns(values, others) | left_out
        # A constant column stays in store: it may vary in another study, whose model is to be tried on this one.
        others[name] = values = values.drop(columns=[column for column, why in left_out.items() if why != CONSTANT])
        features = values.columns.difference(list(left_out), sort=False)
        left_out = {column: why for table, _ in own for column, why in table.left_out.items()} | left_out
        about = table_modalities.about_table(name, features.tolist(), left_out)
        if features.empty:
            raise InputError(f"{first.path} holds no feature. {about.left_out_sentence(name)}")
        modalities[name] = values, about
    return modalities


def _write_exclusions(study: Study, roster: Roster, read: set[Path]) -> None:
    named = {*roster.baselines, *(person_key(item.participant_id) for item in roster.unused)}
    unused = roster.unused + [
        Unused(person.participant_id, "", person.table, _NO_FEATURES)
        for key, person in roster.labels.people.items()
        if key not in named
    ]
    earlier = read_exclusions(study).query("step == @_STEP")
    found = (earlier["reason"] == _NO_FEATURES) & earlier["participant_id"].map(person_key).isin(named)
    earlier = earlier[~earlier["path"].isin(list(map(str, read))) & ~found]
    write_exclusions(study, _STEP, pd.concat([earlier, pd.DataFrame(unused, columns=Unused._fields).astype(str)]))
