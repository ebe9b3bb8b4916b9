import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import pdist

from hfcn.pipeline.io.volume import Volume
from hfcn.pipeline.locations.descriptors import describe
from hfcn.pipeline.locations.group_test import p_values
from hfcn.pipeline.locations.landmarks import pick_landmarks
from hfcn.pipeline.locations.regions import nearest_regions


def correlated(people, points, length, seed=0):
    random = np.random.default_rng(seed)
    return random.standard_normal((people, points, length)) @ random.standard_normal((length, length))


def t_squared(first, second, ridge=0):
    deviations = np.vstack([first - first.mean(0), second - second.mean(0)])
    people, difference = len(deviations), first.mean(0) - second.mean(0)
    pooled = (deviations.T @ deviations + people * ridge * np.diag(np.vstack([first, second]).var(0))) / (people - 2)
    return len(first) * len(second) / people * difference @ np.linalg.solve(pooled, difference)


def test_without_shrinkage_the_p_value_is_hotellings():
    values, patient = correlated(70, 6, 5), np.arange(70) < 25
    values[patient] += np.linspace(0, 1, 6)[:, None]
    statistics = np.array([t_squared(point[patient], point[~patient]) for point in values.swapaxes(0, 1)])
    expected = stats.f.sf(statistics * (70 - 5 - 1) / (5 * (70 - 2)), 5, 70 - 5 - 1)
    assert p_values(values, patient, ridge=0) == pytest.approx(expected, rel=1e-6, abs=0)


def test_with_shrinkage_labellings_rank_as_by_the_shrunk_t_squared():
    values, random = correlated(14, 1, 24), np.random.default_rng(0)
    labellings = [random.permutation(14) < 6 for _ in range(20)]
    statistics = [t_squared(values[patient, 0], values[~patient, 0], ridge=24 / 14) for patient in labellings]
    assert np.argsort([p_values(values, patient)[0] for patient in labellings]).tolist() == [
        *np.argsort(statistics)[::-1]
    ]


@pytest.mark.parametrize(("people", "patients"), [(10, 5), (30, 8), (100, 50)])
def test_groups_that_are_alike_give_nearly_uniform_p_values_even_with_few_people(people, patients):
    p = p_values(correlated(people, 4000, 24), np.arange(people) < patients)
    for level in (0.5, 0.05):
        assert 0.75 * level < (p < level).mean() < 1.15 * level
    assert (p < 0.005).mean() < 0.008


def test_a_point_that_is_the_same_in_everyone_has_no_evidence():
    values = correlated(20, 2, 3)
    values[:, 0] = 0.3
    assert p_values(values, np.arange(20) < 10)[0] == 1


def test_landmarks_are_local_minima_taken_best_first():
    p = np.ones((12, 1, 1))
    p[:, 0, 0] = [0.3, 0.02, 0.5, 0.01, 0.015, 0.016, 0.017, 0.9, 0.2, 0.6, 0.1, 1]
    p_map = Volume(p, np.diag([10, 10, 10, 1]))
    # 10 and 80 are too near to better ones, and 60 is on the slope of 30.
    assert pick_landmarks(p_map, 120, 25)[:, 0].tolist() == [30, 100]
    assert pick_landmarks(p_map, 3, 20)[:, 0].tolist() == [30, 10, 100]


@given(st.integers(0, 99), st.integers(1, 40), st.floats(4, 30), st.integers(1, 9))
def test_landmarks_keep_their_distance_and_regions_hold_the_nearest(seed, most, spacing_mm, size):
    p_map = Volume(np.random.default_rng(seed).random((12, 12, 12)), np.diag([4, 4, 4, 1]))
    landmarks = pick_landmarks(p_map, most, spacing_mm)
    assert 1 <= len(landmarks) <= most and (pdist(landmarks) >= spacing_mm).all()
    assert p_map.sample(landmarks)[0] == pytest.approx(p_map.data.min())
    for centre, region in zip(landmarks, nearest_regions(landmarks, size), strict=True):
        distances = np.linalg.norm(landmarks - centre, axis=1)
        assert sorted(distances[region]) == sorted(distances)[:size]


def test_a_descriptor_tells_orientations_apart_and_finds_none_in_plain_tissue():
    x, y, _ = np.indices((60, 60, 60), dtype=np.float32)
    images = 0.6 + 0.4 * np.sin(x / 2), 0.6 + 0.4 * np.sin(y / 2), np.ones_like(x)
    across, along, plain = (describe(Volume(image, np.eye(4)), np.full((1, 3), 30.0))[0] for image in images)
    assert np.abs(across - along).max() > 0.3 and plain.max() < 0.001
    assert sorted(across) == pytest.approx(sorted(along), abs=1e-4)  # The same stripes, turned.
