from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from hfcn.models.calibration import Calibration
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.methods.fold_files import load_fold, save_fold
from hfcn.pipeline.methods.interface import Context, Example, Record, Start
from hfcn.pipeline.methods.settings import TrainSettings
from hfcn.pipeline.tracking.journal import Journal
from tests.feature_tables import AFFECTED, simulated_tables

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
METHODS = ["mpfr", "sae", "mksvm"]


def examples(people, seed, classes=("NC", "AD"), biomarkers=("mmse",)):
    tables = simulated_tables(people, seed, ("NC", "AD", "NC", "AD", "MCI") if len(classes) == 2 else classes)
    values = pd.concat([tables[name].iloc[:, 1:].add_prefix(f"{name}/") for name in ("volumes", "uptake")], axis=1)
    return [
        Example(Record(f"{seed}-{row}", None, None, None, values.loc[row]), label, person[list(biomarkers)].to_dict())
        for (row, person), label in zip(
            tables["labels"].iterrows(), pd.Index(classes).get_indexer(tables["labels"]["diagnosis"]), strict=True
        )
    ]


def labelled(people):
    return [example for example in people if example.label >= 0]


def fitted(folder, name, train, val=(), **settings):
    method = TrainSettings(name, **settings).new_method()
    folder.mkdir(exist_ok=True)
    train = train if method.takes_unlabelled else labelled(train)
    method.fit(train, val, Context(0, folder, 0, {}, Journal(folder), None, Start()))
    return method


TRAIN, NEW = examples(120, 0), labelled(examples(300, 1))
RECORDS = [example.record for example in NEW]


@pytest.mark.parametrize("name", METHODS)
def test_each_method_finds_the_planted_regions_and_diagnoses_new_people(tmp_path, name):
    method = fitted(tmp_path, name, TRAIN, data={"max_features": 20})
    assert roc_auc_score([example.label for example in NEW], method.predict(RECORDS)[:, 1]) > 0.93
    features = method.explain([]).tables["features"]
    best = features.nlargest(2, "effect")
    assert set(best["feature"]) == set(AFFECTED) and set(best["direction"]) == {-1}
    assert features["selected"].sum() == 20


@pytest.mark.parametrize("name", METHODS)
def test_three_classes_survive_saving_and_a_score_does_not_depend_on_company_or_column_order(tmp_path, name):
    classes = ("NC", "MCI", "AD")
    method, new = (
        fitted(tmp_path, name, examples(150, 0, classes), classes="NC,MCI,AD"),
        labelled(examples(150, 1, classes)),
    )
    probabilities = method.predict([example.record for example in new])
    assert roc_auc_score([example.label for example in new], probabilities, multi_class="ovr") > 0.78
    save_fold(tmp_path / "model", TrainSettings(name, classes="NC,MCI,AD"), method, Calibration.none(np.full(3, 1 / 3)))
    alone = replace(new[5].record, features=new[5].record.features[::-1])
    np.testing.assert_allclose(load_fold(tmp_path / "model").predict([alone]), probabilities[5:6], atol=1e-12)
    assert {path.suffix for path in (tmp_path / "model").iterdir()} == {".json", ".safetensors"}


@pytest.mark.parametrize("name", METHODS)
def test_a_single_feature_is_enough(tmp_path, name):
    scores = fitted(tmp_path, name, TRAIN, data={"max_features": 1}).predict(RECORDS)[:, 1]
    assert roc_auc_score([example.label for example in NEW], scores) > 0.9 and np.ptp(scores) > 0.4


def after(phase, method):
    return method.explain([]).tables["hidden"].query("phase == @phase")["mean"].to_numpy()


def test_people_with_no_diagnosis_change_phase_a_and_their_biomarkers_change_phase_b_alone(tmp_path):
    def changed(change):
        return fitted(tmp_path, "mpfr", [change(example) if example.label < 0 else example for example in TRAIN])

    method, again = changed(lambda example: example), fitted(tmp_path, "mpfr", TRAIN)
    assert np.array_equal(method.predict(RECORDS), again.predict(RECORDS))
    moved = changed(lambda each: replace(each, record=replace(each.record, features=each.record.features * 0.95)))
    assert np.abs(after("A", moved) - after("A", method)).max() > 0.01
    unknown = changed(lambda example: replace(example, biomarkers={"mmse": np.nan}))
    assert np.array_equal(after("A", unknown), after("A", method))
    assert np.abs(after("B", unknown) - after("B", method)).max() > 0.001


def test_sae_is_mpfr_without_phase_b(tmp_path):
    sae, mpfr = (fitted(tmp_path / name, name, TRAIN) for name in ("sae", "mpfr"))
    assert np.array_equal(after("A", sae), after("A", mpfr))
    stages = {name: [event["stage"] for event in Journal(tmp_path / name).read_new()] for name in ("sae", "mpfr")}
    assert list(dict.fromkeys(stages["sae"])) == ["A1", "A2", "C"]
    assert list(dict.fromkeys(stages["mpfr"])) == ["A1", "A2", "B", "C"]


def test_phase_b_estimates_each_biomarker_in_its_own_units_and_stops_early(tmp_path):
    both = ("mmse", "abeta")
    model = {"biomarkers": "mmse,abeta", "phase_b": {"epochs": 50}}
    method, new = (
        fitted(tmp_path, "mpfr", examples(200, 0, biomarkers=both), model=model),
        examples(200, 1, biomarkers=both),
    )
    table = method.explain([example.record for example in new]).tables["biomarkers"]
    for name, rows in table.groupby("biomarker"):
        truth = np.array([example.biomarkers[name] for example in new])
        assert np.nanmean(np.abs(rows["estimate"] - truth)) < 0.7 * np.nanmean(np.abs(np.nanmean(truth) - truth))
    losses = [event["metrics"]["val_loss"] for event in Journal(tmp_path).read_new() if event["stage"] == "B"]
    assert len(losses) == np.argmin(losses) + 1 + 3 < 50


def test_missing_columns_and_other_units_are_refused(tmp_path):
    method, record = fitted(tmp_path, "mksvm", TRAIN), RECORDS[0]
    with pytest.raises(InputError, match="such as volumes/Left-Hippocampus"):
        method.predict([replace(record, features=record.features[1:])])
    in_ml = record.features.where(record.features.index.str.startswith("uptake"), record.features / 1000)
    with pytest.raises(InputError, match="other units"):
        method.require_same_units([replace(record, features=in_ml)])
