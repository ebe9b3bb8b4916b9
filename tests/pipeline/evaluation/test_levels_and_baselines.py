import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, recall_score, roc_auc_score

from hfcn.pipeline.evaluation.baselines import score_baselines
from hfcn.pipeline.evaluation.metrics import average_metrics


def test_a_level_is_scored_as_the_average_of_its_sub_networks_not_as_their_ensemble():
    random, folds, expected = np.random.default_rng(0), [], []
    for units in (3, 7):
        truth = np.arange(30) % 2
        positive = 1 / (1 + np.exp(random.normal(0.5 - truth[:, None], 1, (30, units))))
        folds.append((truth, np.stack([1 - positive, positive], -1)))
        scores = [
            (roc_auc_score(truth, p), accuracy_score(truth, p > 0.5), recall_score(truth, p > 0.5)) for p in positive.T
        ]
        expected.append(np.mean(scores, axis=0))
    metrics = average_metrics(folds)
    found = [metrics[name].value for name in ("auc", "accuracy", "sensitivity")]
    assert found == pytest.approx(np.mean(expected, axis=0), abs=1e-6)


def test_folds_that_each_lack_a_class_have_no_auc():
    metrics = average_metrics([(np.array([label]), np.array([[[0.2, 0.8]]])) for label in (0, 1)])
    assert metrics["auc"] is None and metrics["balanced_accuracy"].value == 0.5


def cohort(**columns):
    sides = ["train"] * 40 + ["test"] * 20
    table = {"participant_id": range(60), "fold": 0, "split": sides, "diagnosis": ["NC", "AD"] * 30}
    return pd.DataFrame(table | columns)


def test_a_site_that_gives_the_diagnosis_away_shows_and_age_scores_as_age_does():
    ages = np.random.default_rng(0).normal([70, 75] * 30, 5).round(1)
    people = cohort(age=ages.astype(str), site=["a", "B"] * 20 + ["A", "b"] * 10)
    baselines = score_baselines(people, ("NC", "AD"), "test")
    assert baselines["site"]["auc"]["value"] == 1
    assert baselines["age_sex"]["columns"] == ["age"]
    assert baselines["age_sex"]["auc"]["value"] == pytest.approx(roc_auc_score([0, 1] * 10, ages[40:]))


def test_a_baseline_learns_from_the_training_people_alone_whatever_the_spelling():
    people = cohort(sex=["F", "M"] * 20 + ["male", "Female"] * 10, age=["", "n/a", "70", "70"] * 15, site="one")
    baselines = score_baselines(people, ("NC", "AD"), "test")
    assert baselines.keys() == {"age_sex"} and baselines["age_sex"]["auc"]["value"] == 0
