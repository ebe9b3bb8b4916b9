import numpy as np
import pandas as pd
import pytest

from hfcn.pipeline.errors import InputError
from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.features.store import modality_names, read_about, read_modality
from hfcn.pipeline.methods.settings import TrainSettings
from hfcn.pipeline.workflows.cohort import cohort
from hfcn.pipeline.workflows.features import features
from hfcn.pipeline.workflows.run_plan import plan_run
from tests.feature_tables import saved, simulated_tables
from tests.imitations import adni_image, adnimerge_rows, ptid, write_csv
from tests.support import read_tsv


@pytest.fixture
def tables():
    return simulated_tables(60)


def imported(folder, tables):
    return features(folder / "study", **saved(folder, tables)).study


def planned(study, method="mpfr", **settings):
    return plan_run(study, TrainSettings(method, **settings), None, Executor(study.root))


def test_tables_are_joined_by_person_whatever_their_order_and_spelling(tmp_path, tables):
    uptake = tables["uptake"].sample(frac=1, random_state=0)
    study = imported(
        tmp_path, tables | {"uptake": uptake.assign(participant_id="sub-" + uptake["participant_id"].str.upper())}
    )
    plan = planned(study)
    for name in ("volumes", "uptake"):
        wanted = tables[name].set_index("participant_id").add_prefix(f"{name}/")
        assert plan.inputs.features.droplevel(1).loc[wanted.index, wanted.columns].equals(wanted)
    assert plan.settings.modalities == "uptake,volumes"


def test_nothing_that_gives_the_answer_away_becomes_a_feature(tmp_path, tables):
    labels = tables["labels"].assign(recall=np.arange(60) % 7)
    volumes = tables["volumes"].assign(
        MMSE=labels["mmse"],
        score=(labels["mmse"] - 25) / 3,
        kind=(labels["diagnosis"] == "AD") * 1,
        Recall=2.0 * (np.arange(60) % 9),
        flat=1,
    )
    study = imported(tmp_path, tables | {"volumes": volumes, "labels": labels})
    assert planned(study, modalities="volumes").inputs.features.shape[1] == 24
    assert read_about(study, "volumes").left_out == {
        "MMSE": "a biomarker",
        "score": "a copy of mmse",
        "kind": "a code for the diagnosis",
        "Recall": "in the cohort",
        "flat": "constant",
    }


def test_a_code_for_only_some_classes_or_for_another_target_is_no_feature(tmp_path, tables):
    labels = tables["labels"].assign(amyloid=np.where(tables["labels"]["abeta"] < 1100, "pos", "neg"))
    volumes = tables["volumes"].assign(
        case=labels["diagnosis"].map({"NC": 0, "AD": 1}), burden=(labels["amyloid"] == "pos") * 1
    )
    study = imported(tmp_path, tables | {"volumes": volumes, "labels": labels})
    assert read_about(study, "volumes").left_out == {"case": "a code for the diagnosis"}
    assert "volumes/burden" not in planned(study, target="amyloid", classes="neg,pos").inputs.features


def test_a_column_that_later_becomes_a_label_stops_being_a_feature(tmp_path, tables):
    study = imported(tmp_path, tables)
    features(study.root, labels=[write_csv(tmp_path / "more.csv", tables["volumes"][["participant_id", "volume 3"]])])
    plan = planned(study, model={"biomarkers": "volume 3"})
    assert "volumes/volume 3" not in plan.inputs.features and "volumes/volume 4" in plan.inputs.features
    assert plan.people["diagnosis"].nunique() == 2


def test_one_file_may_hold_both_features_and_labels(tmp_path, tables):
    path = write_csv(tmp_path / "all.csv", tables["labels"].merge(tables["volumes"]).assign(worse=[0, 0, 1] * 20))
    features(tmp_path / "study", tables=[path], labels=[path])
    plan = planned(features(tmp_path / "study", labels=[path]).study)
    assert "worse" in read_tsv(plan.study.cohort)
    assert plan.inputs.features.columns.tolist() == [f"all/{name}" for name in tables["volumes"].columns[1:]]


def test_hemispheres_join_into_one_modality_and_a_recurring_column_counts_once(tmp_path, tables):
    ids, random = tables["labels"]["participant_id"], np.random.default_rng(0)
    etiv, given = random.normal(1.5e6, 1e5, 60), []
    for name, first, column in (
        ("lh", "lh.aparc.thickness", "insula"),
        ("rh", "rh.aparc.thickness", "insula"),
        ("aseg", "Measure:volume", "CSF"),
    ):
        path = write_csv(tmp_path / f"{name}.tsv", {first: ids, column: random.normal(3, 0.2, 60), "eTIV": etiv})
        given.append(path if name == "aseg" else f"Thickness={path}")
    study = features(tmp_path / "study", tables=given, labels=saved(tmp_path, tables)["labels"]).study
    assert set(read_modality(study, "thickness")) == {"lh_insula_thickness", "rh_insula_thickness", "eTIV"}
    assert read_about(study, "aseg").left_out == {"eTIV": "already in thickness"}


def test_people_without_a_modality_are_counted_by_class_and_never_filled_in(tmp_path, tables):
    uptake = tables["uptake"][3:].copy()  # Without an NC, an AD and an NC.
    uptake.iloc[2, 1:8] = np.nan  # Most of an NC's.
    uptake.iloc[3, 1] = np.nan
    plan = planned(imported(tmp_path, tables | {"uptake": uptake}))
    assert "Left out, without uptake: 3 NC, 1 AD." in plan.notes
    assert plan.inputs.features.isna().sum().sum() == 1
    assert len(planned(plan.study, modalities="Volumes").people) == len(plan.people) + 4


def test_people_in_no_class_only_ever_train_and_only_where_the_method_takes_them(tmp_path, tables):
    study = imported(tmp_path, tables)
    others = planned(study, folds=3).others
    assert set(others["split"]) == {"train"} and set(others["label"]) == {"", "MCI"}
    assert planned(study, "mksvm").others.empty and planned(study, model={"unlabelled": False}).others.empty


def test_one_person_under_two_ids_is_refused_or_if_unlabelled_left_out(tmp_path, tables):
    tables["volumes"].iloc[3, 1:] = tables["volumes"].iloc[0, 1:]
    assert "p0003" not in set(planned(imported(tmp_path, tables), folds=3).others["participant_id"])
    tables["volumes"].iloc[1, 1:] = tables["volumes"].iloc[0, 1:]
    with pytest.raises(InputError, match='"p0000" and "p0001" have the same'):
        planned(imported(tmp_path, tables))


def test_adnis_baseline_row_is_taken_and_biomarkers_come_from_any_of_its_tables(tmp_path):
    merged = [row for rid in (11, 12) for row in adnimerge_rows(rid, {0: "MCI", 12: "Dementia"}, ADAS13=f"{rid}.33")]
    csf = [{"RID": 11, "VISCODE2": "bl", "ABETA42": ">1700", "TAU": "210.5", "PTAU": "<8"}]
    csf += [{"RID": 12, "VISCODE2": "m12", "ABETA42": "600", "TAU": "400", "PTAU": "40"}]
    rows = [(11, "m12", 2800), (11, "sc", 3000), (12, "sc", 3500), (13, "m12", 2000)]
    table = write_csv(tmp_path / "ucsf.csv", pd.DataFrame(rows, columns=["RID", "VISCODE", "ST29SV"]))
    labels = [write_csv(tmp_path / "ADNIMERGE.csv", merged), write_csv(tmp_path / "UPENNBIOMK.csv", csf)]
    study = features(tmp_path / "study", tables=[table], labels=labels).study
    assert read_modality(study, "ucsf")["ST29SV"].droplevel(1).to_dict() == {ptid(11): 3000, ptid(12): 3500}
    assert read_tsv(study.cohort)[["diagnosis", "adas13", "abeta", "ptau"]].to_numpy().tolist() == [
        ["pMCI", "11.33", "1700", "8"],
        ["pMCI", "12.33", "", ""],
    ]
    assert sorted(read_tsv(study.excluded)["reason"]) == [f"not the baseline visit (row {row})" for row in (2, 5)]


def test_tables_add_to_a_study_of_scans_and_leave_its_diagnoses_alone(tmp_path):
    for rid in (11, 12):
        adni_image(tmp_path / "data", rid)
    write_csv(tmp_path / "data/ADNIMERGE.csv", [row for rid in (11, 12) for row in adnimerge_rows(rid, {0: "CN"})])
    before = cohort(tmp_path / "data", tmp_path / "study").scans
    ids = ["sub-ADNI999S0011", "sub-ADNI999S0012", "sub-ADNI999S0014"]
    table = write_csv(tmp_path / "fs.csv", {"participant_id": ids, "hippocampus": [3000, 3500, 2100]})
    own = write_csv(tmp_path / "own.csv", {"participant_id": ids, "diagnosis": "AD", "recall": [1, 2, 3]})
    study = features(tmp_path / "study", tables=[table], labels=[own]).study
    after = read_tsv(study.cohort)
    assert after.loc[:1, before.columns].equals(before)
    assert after[["diagnosis", "recall"]].to_numpy().tolist() == [["NC", "1"], ["NC", "2"], ["AD", "3"]]
    assert read_modality(study, "fs").index.tolist() == [(ptid(11), "bl"), (ptid(12), "bl"), (ids[2], "")]


def test_a_label_table_leaves_alone_the_columns_that_it_lacks_for_someone(tmp_path, tables):
    study, labels = imported(tmp_path, tables), tables["labels"]
    before = read_tsv(study.cohort)
    more = [
        write_csv(tmp_path / "few.csv", labels[:3]),
        write_csv(tmp_path / "all.csv", labels[["participant_id"]].assign(nfl=4)),
    ]
    features(study.root, labels=more)
    assert read_tsv(study.cohort)[["diagnosis", "mmse", "age"]].equals(before[["diagnosis", "mmse", "age"]])


def test_later_tables_of_other_people_are_refused(tmp_path, tables):
    study, others = imported(tmp_path, tables), saved(tmp_path / "x", simulated_tables(20, prefix="x"))
    for name in others:
        with pytest.raises(InputError, match="no person in common"):
            features(study.root, **{name: others[name]})


@pytest.mark.parametrize("order", [1, -1])
def test_the_baseline_is_the_earliest_visit_in_any_table(tmp_path, tables, order):
    volumes, uptake = (tables[name].assign(session_id=["ses-02"] + ["ses-01"] * 59) for name in ("volumes", "uptake"))
    both = {"volumes": volumes, "uptake": pd.concat([uptake, uptake[:1].assign(session_id="ses-01")])}
    study = imported(tmp_path, {**dict(list(both.items())[::order]), "labels": tables["labels"]})
    assert read_modality(study, "uptake").index[0] == ("p0000", "ses-01")
    assert read_modality(study, "volumes").index[0] == ("p0001", "ses-01")


def test_corrected_labels_replace_the_earlier_ones(tmp_path, tables):
    study = imported(tmp_path, tables)
    tables["labels"].loc[:1, "diagnosis"] = ["AD", ""]
    features(study.root, labels=saved(tmp_path, tables)["labels"])
    assert read_tsv(study.cohort)["diagnosis"][:3].tolist() == ["AD", "", "NC"]


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        (
            "uptake",
            lambda t: t.assign(participant_id="x" + t["participant_id"]),
            r"uptake.csv, row 2: participant_id .* no person in common",
        ),
        ("volumes", lambda t: t[:30], r"uptake.csv, row 2: participant_id .* volumes.* no person in common"),
        ("labels", lambda t: t.assign(abeta=["high", *t["abeta"][1:]]), r'labels.csv, row 2: abeta is "high"'),
        ("uptake", lambda t: t[["participant_id"]].assign(age=3), "uptake.csv holds no feature"),
    ],
)
def test_a_refused_call_writes_nothing(tmp_path, tables, name, change, message):
    tables["uptake"] = tables["uptake"][30:]
    with pytest.raises(InputError, match=message):
        imported(tmp_path, tables | {name: change(tables[name])})
    assert not list(tmp_path.glob("study/**/*.tsv"))


def test_ids_that_lost_their_zeros_are_refused(tmp_path):
    tables = simulated_tables(120, prefix="")
    tables["uptake"]["participant_id"] = [*range(100), *tables["uptake"]["participant_id"][100:]]
    with pytest.raises(InputError, match=r'uptake.csv, row 2: participant_id is "0", and another table has "0000"'):
        imported(tmp_path, tables)


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        ("whfcn", {}, "has tables, but no scans"),
        ("mpfr", {"modalities": "volume"}, 'no modality "volume".*Did you mean "volumes"'),
        ("mpfr", {"model": {"biomarkers": "adas13"}}, 'no column "adas13"'),
        ("mpfr", {"model": {"biomarkers": "rare"}}, "learning rare takes 10 training people"),
        ("mpfr", {"model": {"biomarkers": "diagnosis"}}, "cannot be a biomarker too"),
        ("mpfr", {"search": {"trials": 2, "space": ["model.unit=1..3"]}}, 'Did you mean "model.units"'),
        ("mpfr", {"search": {"trials": 2, "space": ["model.layers=1..9"]}}, "between 1 and 5"),
        ("mpfr", {"search": {"trials": 2, "space": ["model.layers=1.0..2.5"]}}, "layers"),
        ("mpfr", {"search": {"trials": 2, "space": ["seed=1..9"]}}, "under model. or data."),
        ("mpfr", {"search": {"trials": 2, "folds": 12}}, "takes 24 training people in each class"),
    ],
)
def test_a_run_that_cannot_work_is_refused_before_training(tmp_path, tables, method, settings, message):
    tables["labels"]["rare"] = [1, 2, 3] + [""] * 57
    study = imported(tmp_path, tables)
    assert modality_names(study) == ["uptake", "volumes"]
    with pytest.raises(InputError, match=message):
        planned(study, method, **settings)


def test_a_table_inside_the_studys_own_folder_is_left_alone(tmp_path, tables):
    study = imported(tmp_path, tables)
    before = (mine := write_csv(study.features / "mine.tsv", tables["volumes"])).read_bytes()
    with pytest.raises(InputError, match="Keep yours elsewhere"):
        features(study.root, tables=[mine])
    assert mine.read_bytes() == before


def test_people_in_no_class_help_even_with_few_features(tmp_path, tables):
    study = imported(tmp_path, {"volumes": tables["volumes"].iloc[:, :8], "labels": tables["labels"]})
    assert "MCI" in set(planned(study).others["label"])


def test_a_corrected_age_makes_another_run(tmp_path, tables):
    before = planned(imported(tmp_path, tables)).run
    tables["labels"].loc[0, "age"] += 1
    assert planned(imported(tmp_path, tables)).run != before


def test_labels_that_exclude_someone_take_their_diagnosis_away(tmp_path, tables):
    volumes = tables["volumes"].assign(participant_id=[ptid(rid) for rid in range(1, 61)])
    merge = write_csv(tmp_path / "ADNIMERGE.csv", [adnimerge_rows(rid, {0: "Dementia"})[0] for rid in range(1, 61)])
    study = features(tmp_path / "study", tables=[write_csv(tmp_path / "volumes.csv", volumes)], labels=[merge]).study
    other = write_csv(tmp_path / "DXSUM.csv", [{"RID": 2, "VISCODE": "bl", "DIAGNOSIS": 3, "DXDDUE": 2}])
    features(study.root, labels=[merge, other])
    assert study.read_cohort().query("diagnosis != 'AD'")["participant_id"].tolist() == [ptid(2)]
