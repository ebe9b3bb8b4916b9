import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as reference

from hfcn.pipeline.errors import InputError
from hfcn.pipeline.evaluation.intervals import auc_interval, mean_of_independent, wilson
from hfcn.pipeline.evaluation.metrics import estimate_metrics
from hfcn.pipeline.workflows.score import score


@given(st.integers(2, 4), st.integers(0, 40), st.integers(0, 999))
def test_metrics_equal_scikit_learns(classes, extra, seed):
    random = np.random.default_rng(seed)
    truth = np.r_[np.arange(classes), random.integers(0, classes, extra)]
    weights = random.integers(1, 4, (len(truth), classes))  # Few values, so that scores tie.
    probabilities = weights / weights.sum(1, keepdims=True)
    predicted = probabilities.argmax(1)
    positives = [1] if classes == 2 else range(classes)
    expected = {
        "auc": np.mean([reference.roc_auc_score(truth == k, probabilities[:, k]) for k in positives]),
        "balanced_accuracy": reference.balanced_accuracy_score(truth, predicted),
        "accuracy": reference.accuracy_score(truth, predicted),
        "sensitivity": np.mean([reference.recall_score(truth == k, predicted == k) for k in positives]),
        "specificity": np.mean([reference.recall_score(truth != k, predicted != k) for k in positives]),
        "brier": reference.brier_score_loss(truth, probabilities, scale_by_half=True),
    }
    for name, estimate in estimate_metrics(truth, predicted, probabilities).items():
        assert estimate.value == pytest.approx(expected[name], abs=2e-6)
        assert 0 <= estimate.low <= estimate.value <= estimate.high <= 1 and estimate.low < estimate.high


@given(st.integers(0, 50), st.integers(0, 50))
def test_wilsons_interval_equals_scipys(hits, misses):
    trials = max(hits + misses, 1)
    assert wilson(hits, trials)[1:] == pytest.approx(
        tuple(stats.binomtest(hits, trials).proportion_ci(method="wilson"))
    )


def test_the_auc_of_a_small_perfect_sample_stays_uncertain():
    assert auc_interval(1.0, 3, 3).low < 0.6 < auc_interval(1.0, 10, 10).low < 0.9


@pytest.mark.parametrize(("auc", "patients", "controls"), [(0.6, 30, 30), (0.9, 10, 40), (0.97, 6, 6), (0.8, 160, 200)])
def test_intervals_cover_the_truth_about_95_times_in_100(auc, patients, controls):
    random, shift = np.random.default_rng(0), np.sqrt(2) * stats.norm.ppf(auc)
    covered = []
    for _ in range(1000):
        ill, well = random.normal(shift, 1, patients), random.normal(0, 1, controls)
        of_auc = auc_interval((ill[:, None] > well).mean(), patients, controls)
        balanced = mean_of_independent(
            [wilson((ill > shift / 2).sum(), patients), wilson((well < shift / 2).sum(), controls)]
        )
        covered.append([of_auc.low <= auc <= of_auc.high, balanced.low <= stats.norm.cdf(shift / 2) <= balanced.high])
    # Counts are discrete, so for a proportion near 1 the coverage of Wilson's interval dips.
    assert all(0.90 <= share <= 0.995 for share in np.mean(covered, axis=0))


def scored(tmp_path, text):
    (tmp_path / "predictions.tsv").write_text(text)
    return score(tmp_path / "predictions.tsv")


def test_anyones_table_is_scored(tmp_path):
    rows = "1;nc;0,9;0,1\n2;NC;0,4;0,6\n3;ad;0,2;0,8\n4;AD;0,45;0,55\n5;;0,5;0,5"
    summary = scored(tmp_path, f"Participant ID;Diagnosis;P_NC;P_AD\n{rows}")
    assert [summary["test"][name]["value"] for name in ("auc", "sensitivity", "specificity")] == [0.75, 1, 0.5]
    assert summary["about"]["people"] == {"test": {"NC": 2, "AD": 2}}
    assert summary["about"]["notes"] == ["Left out, without a diagnosis: 1."]


def test_one_class_gives_no_auc(tmp_path):
    test = scored(tmp_path, "participant_id,diagnosis,p_NC,p_AD\n1,AD,0.2,0.8\n2,AD,0.7,0.3")["test"]
    assert [test[name]["value"] for name in ("auc", "specificity", "sensitivity")] == [None, None, 0.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p_AD\n1,AD,1", "p_<class> for each class"),
        ("p_AD,p_healthy\n1,AD,1,0", "put AD after healthy"),
        ("split,p_NC,p_AD\n1,AD,Testing,0,1\n1,AD,test,0,1", "tested twice"),
        ("split,p_NC,p_AD\n1,AD,train,0,1\n1,AD,test,0,1", "two sides"),
        ("p_NC,p_AD\n1,AD,-2,3", "not a number from 0 to 1"),
        ("p_NC,p_AD\n1,AD,,1", "not a number from 0 to 1"),
        ("p_NC,p_AD\n1,AD,0.5,0.9", "add up to 1.4"),
        ("p_NC,p_AD\n1,MCI,0.5,0.5", 'no class "MCI"'),
        ("p_NC,p_AD\n1,AD,0,1\n1,AD,0,1", "tested twice"),
        ("p_NC,p_AD\n", "no row with a diagnosis"),
    ],
)
def test_a_table_that_would_give_a_wrong_score_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        scored(tmp_path, f"participant_id,diagnosis,{text}")


def test_scans_without_a_probability_are_counted(tmp_path):
    (table := tmp_path / "a.csv").write_text(
        "participant_id,diagnosis,p_NC,p_AD,reason\na,NC,0.8,0.2,\nb,AD,0.3,0.7,\nc,AD,,,no brain"
    )
    assert score(table)["about"]["notes"] == ["Left out, as they have no probability: 1."]
