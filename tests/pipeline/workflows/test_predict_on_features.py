import json
import re

import mlflow
import numpy as np
import pytest
from sklearn.metrics import brier_score_loss

from hfcn.pipeline.api import InputError, TrainSettings, features, load_model, predict, train
from hfcn.pipeline.tracking.database import database_uri
from tests.feature_tables import saved, simulated_tables
from tests.imitations import touch
from tests.support import read_tsv, tracked

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FEW_PATIENTS = ("NC", "NC", "AD", "NC")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Enough people for calibration, of whom about a quarter are patients."""
    folder = tmp_path_factory.mktemp("calibrated")
    study = features(folder / "study", **saved(folder, simulated_tables(520, classes=FEW_PATIENTS))).study
    return train(study.root, TrainSettings("sae", folds=2), name="sae").root


@pytest.fixture
def new(tmp_path):
    return saved(tmp_path, simulated_tables(6, seed=9, prefix="new"))


def test_calibration_sets_the_training_peoples_share_and_lowers_the_brier_score(run):
    summary, test = (
        json.loads((run / "metrics.json").read_text()),
        read_tsv(run / "predictions.tsv").query("split == 'test'"),
    )
    calibration, patients = summary["calibration"], test["diagnosis"] == "AD"
    after, before = (brier_score_loss(patients, test[name].astype(float)) for name in ("p_AD", "uncalibrated_AD"))
    assert (summary["test"]["brier"]["value"], calibration["brier_before"]["value"]) == pytest.approx((after, before))
    assert after < before and calibration["fitted"]
    assert calibration["shares"]["AD"] == pytest.approx(calibration["threshold"]) == pytest.approx(130 / 468, abs=0.01)
    clear = (test["p_AD"].astype(float) - calibration["threshold"]).abs() > 0.01
    assert ((test["p_AD"].astype(float) > calibration["threshold"]) == (test["predicted"] == "AD"))[clear].all()


def test_the_model_card_describes_and_names_nobody(run):
    card = (run / "model/README.md").read_text()
    auc = json.loads((run / "metrics.json").read_text())["test"]["auc"]["value"]
    assert "not a medical device" in card and "simulated" in card and f"| AUC | {auc:.3f}" in card
    assert not any(re.search(rb"p0\d{3}", path.read_bytes()) for path in (run / "model").rglob("*.*"))


def test_tables_alone_are_scored_and_a_person_without_one_gets_a_reason(run, tmp_path):
    tables = simulated_tables(8, seed=9, prefix="new")
    given = saved(tmp_path, {"b": tables["volumes"], "a": tables["uptake"][1:], "labels": tables["labels"]})
    result = predict(run, [], tmp_path / "out", **given)
    scans = result.scans.set_index("participant_id").sort_index()
    assert scans["reason"].tolist() == ['100% of the features "uptake" are missing'] + [""] * 7
    assert scans["predicted"].iloc[[1, 2, 5, 6]].tolist() == ["AD", "NC", "NC", "AD"]
    assert result.metrics["about"]["people"] == {"test": {"NC": 3, "AD": 2}}
    first_row = result.batch.page("sub-new0001").read_text().partition('id="regions"')[2].partition("</tr>")[0]
    assert re.search(r"(Left-Hippocampus|Precuneus_R).* -\d\.\d SD.*\+\d", first_row, re.DOTALL)


def test_gaps_get_a_caution_training_people_are_known_and_other_units_are_refused(run, tmp_path):
    tables = {name: table[:4].copy() for name, table in simulated_tables(520, classes=FEW_PATIENTS).items()}
    tables["volumes"] = tables["volumes"].assign(extra=[3, 1, 4, 1])
    tables["uptake"].loc[1, "Precuneus_R"] = np.nan
    scans = predict(run, [], tmp_path / "out", **saved(tmp_path, tables)).scans
    assert (
        scans["split"].tolist() == ["train", "test", "train", "train"]
        and "1 of 36 features are missing" in scans["cautions"][1]
    )
    tables["volumes"].iloc[:, 1:-1] /= 1000
    with pytest.raises(InputError, match="other units"):
        predict(run, [], tmp_path / "out", **saved(tmp_path, tables))
    assert (tmp_path / "out/predictions.tsv").exists()


def test_a_missing_modality_or_column_and_a_needless_scan_are_refused(run, new, tmp_path):
    volumes, uptake = new["tables"]
    with pytest.raises(InputError, match="--table uptake=FILE"):
        predict(run, [], tmp_path / "out", tables=[volumes])
    with pytest.raises(InputError, match="reads no scans"):
        predict(run, [touch(tmp_path, "a.nii")], tmp_path / "out", tables=new["tables"])
    uptake.write_text(uptake.read_text().replace("Precuneus_R", "other"))
    with pytest.raises(InputError, match="lacks 1 of the model's columns: Precuneus_R"):
        predict(run, [], tmp_path / "out", tables=new["tables"])
    assert not (tmp_path / "out").exists()


def test_mlflow_loads_and_registers_the_model(run, new, tmp_path):
    tables = simulated_tables(6, seed=9, prefix="new")
    rows = tables["volumes"].iloc[:, 1:].add_prefix("volumes/").join(tables["uptake"].iloc[:, 1:].add_prefix("uptake/"))
    mlflow.set_tracking_uri(database_uri(run.parents[1]))
    try:
        mlflow.register_model(f"runs:/{tracked(run.parents[1], 'sae')[1][0].info.run_id}/model", "diagnosis")
        answers = mlflow.pyfunc.load_model("models:/diagnosis/1").predict(rows)
    finally:
        mlflow.set_tracking_uri(None)
    np.testing.assert_allclose(answers["p_AD"], predict(run, [], tmp_path / "out", tables=new["tables"]).scans["p_AD"])
    assert load_model(run).predict(features=rows.iloc[1]).probability == pytest.approx(answers["p_AD"][1])
