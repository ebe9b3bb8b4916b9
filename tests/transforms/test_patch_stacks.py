import ants
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from nibabel.affines import from_matvec

from hfcn.pipeline.io.images import read_field
from hfcn.transforms.cerebellum import RemoveCerebellumd
from hfcn.transforms.chains import augmented_stack, plain_stack
from hfcn.transforms.intensity import NormalizeBraind, StandardizeTissuesd
from hfcn.transforms.points import WarpPointsd

IMAGE_AFFINE = from_matvec(np.eye(3), [-40, -40, -40])
FIELD_AFFINE = from_matvec(np.eye(3) * 2, [-40, -40, -40])
IMAGE_MM = np.indices((81, 81, 81), dtype=np.float32) - 40
FIELD_MM = np.indices((41, 41, 41), dtype=np.float32) * 2 - 40


def sample(image, points, warp=0 * FIELD_MM):
    points = np.array(points, dtype=float)
    return {"image": image, "image_affine": IMAGE_AFFINE, "points": points, "warp": warp, "warp_affine": FIELD_AFFINE}


def centres(points, warp):
    """Cut patches from images of the coordinates, and read where each was centred."""
    stacks = [plain_stack(25)(sample(axis, points, warp))["image"] for axis in IMAGE_MM]
    return torch.stack([stack[:, 0, 12, 12, 12] for stack in stacks], 1).tolist()


def test_patch_centres_follow_a_known_shift():
    warp = np.ones_like(FIELD_MM) * np.reshape([3, -4, 5], (3, 1, 1, 1))
    assert centres([[0, 0, 0], [-11, 7, 20]], warp) == [[3, -4, 5], [-8, 3, 25]]


def test_patch_centres_follow_a_known_warp():
    x, y, z = FIELD_MM
    warp = np.stack([4 * np.sin(np.pi * y / 30), 0.2 * z, -(x**2) / 100])
    assert centres([[10, 15, -5], [-20, -5, 10]], warp) == [[14, 14, -6], [-22, -3, 6]]


def test_points_go_where_ants_carries_them(tmp_path):
    vectors = np.random.default_rng(0).normal(0, 2, (12, 13, 14, 3)).astype(np.float32)
    field = ants.from_numpy(vectors, (10.0, 12.0, -9.0), (2.0,) * 3, np.diag([-1.0, -1, 1]), has_components=True)
    ants.image_write(field, path := str(tmp_path / "warp.nii.gz"))
    points, flip = np.random.default_rng(1).uniform(-8, 8, (20, 3)), np.array([-1, -1, 1])
    expected = ants.apply_transforms_to_points(3, pd.DataFrame(points * flip, columns=list("xyz")), [path]) * flip
    warp = read_field(path)
    data = {"points": points, "warp": np.moveaxis(warp.data, -1, 0), "warp_affine": warp.affine}
    np.testing.assert_allclose(WarpPointsd("points", warp_key="warp")(data)["points"], expected, atol=1e-3)


@given(st.tuples(*[st.integers(-70, 70)] * 3))
def test_a_patch_at_or_past_the_border_is_padded_with_zeros(point):
    image = IMAGE_MM[0] + 100 * IMAGE_MM[1] + 10_000 * IMAGE_MM[2]
    expected = np.pad(image, 50)[tuple(slice(at + 90 - 12, at + 90 + 13) for at in point)]
    np.testing.assert_array_equal(plain_stack(25)(sample(image, [point]))["image"][0, 0], expected)


def draws(image, count, **options):
    transform = augmented_stack(25, **{"shift": 0, "scale": 0, "mirror": 0, **options})
    data = sample(image, [[0, 0, 0], [10, 10, 10]])
    return torch.stack([transform.set_random_state(seed)(data)["image"][:, 0] for seed in range(count)])


def test_each_patch_is_shifted_on_its_own_by_up_to_two_voxels():
    shifts = draws(IMAGE_MM[1], 60, shift=2)[:, :, 12, 12, 12] - torch.tensor([0, 10])
    assert shifts.unique().tolist() == [-2, -1, 0, 1, 2]
    assert (shifts[:, 0] != shifts[:, 1]).any()


@pytest.mark.parametrize("axis", range(3))
def test_scaling_stays_within_two_percent_and_keeps_the_centre(axis):
    lines = draws(IMAGE_MM[axis], 60, scale=0.02).movedim(2 + axis, -1)[:, :, 12, 12]
    factors = 24 / (lines[..., -1] - lines[..., 0])
    assert 0.98 <= factors.min() < 0.985 and 1.015 < factors.max() <= 1.02
    torch.testing.assert_close(lines[..., 12], torch.tensor([0.0, 10]).expand(60, 2))


def test_half_the_people_have_all_their_patches_mirrored_in_place():
    stacks = draws(IMAGE_MM[0], 200, mirror=0.5)
    mirrored = stacks[:, :, 0, 0, 0] > stacks[:, :, -1, 0, 0]
    assert torch.equal(mirrored[:, 0], mirrored[:, 1])
    assert 80 < mirrored[:, 0].sum() < 120
    assert (stacks[:, 1, 12] == 10).all()


def test_the_cerebellum_is_removed_where_the_scan_has_it():
    def ball(x):
        return (IMAGE_MM[0] - x) ** 2 + IMAGE_MM[1] ** 2 + IMAGE_MM[2] ** 2 < 100

    to_template = np.stack([-8 + 0 * FIELD_MM[0], 0 * FIELD_MM[0], 0 * FIELD_MM[0]])
    data = {
        "mask": np.ones((81,) * 3, bool),
        "mask_affine": IMAGE_AFFINE,
        "back": to_template,
        "back_affine": FIELD_AFFINE,
    }
    result = RemoveCerebellumd("mask", cerebellum=ball(0), inverse_warp_key="back")(data)
    np.testing.assert_array_equal(result["mask"], ~ball(8))


@pytest.mark.parametrize(("gain", "fluid"), [(1, 10), (370, 10), (1, 40)])
def test_white_matter_is_1_whatever_the_gain_or_the_atrophy(gain, fluid):
    image = gain * np.array([900.0] + [20] * fluid + [60] * 50 + [100] * 40 + [500])
    mask = np.arange(len(image)) > 0
    result = NormalizeBraind("image", mask_key="mask")({"image": image, "mask": mask})["image"]
    assert result[[0, 1, -2, -1]].tolist() == pytest.approx([0, 0.2, 1, 1.5])


@given(st.floats(0.6, 1.6), st.integers(100, 300), st.integers(300, 450))
def test_tissues_get_their_levels_whatever_the_contrast_and_their_amounts(gamma, fluid, grey):
    tissue = np.repeat([0, 1, 2, 3], [50, fluid, grey, 1000 - fluid - grey])
    image = (
        np.array([0, 0.2, 0.65, 1])[tissue] + (tissue > 0) * np.random.default_rng(0).normal(0, 0.005, 1050)
    ) ** gamma
    standard = StandardizeTissuesd("image")({"image": image})["image"]
    assert [np.median(standard[tissue == each]) for each in range(4)] == pytest.approx([0, 0, 0.55, 1], abs=0.02)
    assert ((standard > 0) == (tissue > 0)).all()
