import numpy as np
import pytest
import torch
from monai.losses import LocalNormalizedCrossCorrelationLoss
from nibabel.affines import apply_affine, from_matvec
from scipy import ndimage

from hfcn.models.registration.affine import fit_affine
from hfcn.models.registration.fields import compression, resized, sample
from hfcn.models.registration.filters import Filter
from hfcn.models.registration.greedy import LocalCorrelation, fit_field
from hfcn.models.registration.inverse import invertible_pair

SHAPE = (36, 44, 30)
VOXELS = np.indices(SHAPE).astype(np.float32)
INNER = np.s_[..., 6:-6, 6:-6, 6:-6]


def smooth_noise(seed, sigma, *channels):
    noise = np.random.default_rng(seed).normal(size=(*channels, *SHAPE))
    noise = ndimage.gaussian_filter(noise, sigma, axes=(-3, -2, -1), mode="wrap")
    return (noise / noise.std()).astype(np.float32)


def at(field, points):
    return np.stack([ndimage.map_coordinates(part, points, order=1, mode="nearest") for part in np.asarray(field)])


def determinants(field):
    return np.linalg.det(np.stack(np.gradient(np.asarray(field) + VOXELS, axis=(1, 2, 3)), -1).transpose(1, 2, 3, 0, 4))


def test_filters_agree_with_scipy_away_from_the_border():
    images = torch.from_numpy(smooth_noise(0, 0.5, 2))
    blurred = ndimage.gaussian_filter(images, 1, truncate=3, axes=(1, 2, 3))
    assert np.allclose(Filter.gaussian(images, 1)(images)[INNER], blurred[INNER], atol=1e-5)
    averaged = ndimage.uniform_filter(images, 5, axes=(1, 2, 3))
    assert np.allclose(Filter.box(images, 5)(images)[INNER], averaged[INNER], atol=1e-5)


def test_sampling_agrees_with_scipy_inside_and_outside():
    images, points = smooth_noise(0, 1, 3), np.random.default_rng(0).uniform(-3, 47, (3, 500)).astype(np.float32)
    assert np.allclose(sample(torch.from_numpy(images), torch.from_numpy(points)), at(images, points), atol=1e-4)


def test_a_shift_from_end_to_end_stays_one_on_another_grid():
    field = torch.tensor([4.0, 6, 2]).view(3, 1, 1, 1).expand(3, 5, 7, 3)
    assert resized(field, (9, 10, 11))[:, 1, 2, 3].tolist() == pytest.approx([8, 9, 10])


def test_compression_is_the_norm_of_the_inverse_jacobian():
    jacobian = np.array([[0.4, 0.2, 0], [-0.3, 1.5, 0.1], [0.2, 0, 0.9]], dtype=np.float32)
    field = torch.from_numpy(np.tensordot(jacobian, VOXELS, 1) - VOXELS)
    assert np.allclose(compression(field), np.linalg.norm(np.linalg.inv(jacobian)), atol=1e-3)


def test_the_slope_of_local_correlation_is_that_of_monais():
    fixed = torch.from_numpy(smooth_noise(0, 0.5))
    image = (fixed + 0.3 * torch.from_numpy(smooth_noise(1, 0.5))).requires_grad_()
    squared = -LocalNormalizedCrossCorrelationLoss(reduction="none")(image[None, None], fixed[None, None])
    (expected,) = torch.autograd.grad(squared[INNER].sqrt().sum(), image)
    slope, _ = LocalCorrelation(fixed).derivatives(image.detach())
    assert np.allclose(slope[INNER][INNER], expected[INNER][INNER], atol=2e-3) and expected[INNER].std() > 0.1


def test_a_known_affine_is_found_whatever_the_brightness():
    ball = np.linalg.norm(VOXELS.T / SHAPE - 0.5, axis=-1).T < 0.33
    fixed = ndimage.gaussian_filter(ball * (1 + 0.3 * smooth_noise(0, 2)), 1).astype(np.float32)
    truth = from_matvec(np.array([[1.06, 0.08, 0], [-0.05, 0.95, 0.06], [0.03, -0.08, 1]]), [-1, 2, 1.5])
    moving = 1.3 * ndimage.affine_transform(fixed, np.linalg.inv(truth))
    found = fit_affine(torch.from_numpy(fixed), torch.from_numpy(moving), [4, 2])
    assert np.abs(apply_affine(found, np.argwhere(ball)) - apply_affine(truth, np.argwhere(ball))).max() < 0.2


def test_a_known_field_is_found_under_a_bias():
    moving, truth = 1 + 0.3 * smooth_noise(0, 1.5), smooth_noise(1, 6, 3)
    fixed = ndimage.map_coordinates(moving, VOXELS + truth, mode="nearest") * (0.7 + VOXELS[0] / 60)
    found = fit_field(torch.from_numpy(fixed), torch.from_numpy(moving), {2: 20, 1: 10})
    assert np.linalg.norm(found.numpy() - truth, axis=0)[INNER].mean() < 0.15 * np.linalg.norm(truth, axis=0).mean()


def test_images_with_nothing_in_common_get_no_fold_and_a_true_inverse():
    fixed, moving = (torch.from_numpy(1 + 0.3 * smooth_noise(seed, 2)) for seed in (0, 1))
    inside = torch.zeros(SHAPE, dtype=torch.bool)
    inside[INNER] = True
    field, inverse = invertible_pair(fit_field(fixed, moving, {2: 20, 1: 10}), inside)
    assert field[INNER].abs().max() > 3 and determinants(field)[INNER].min() > 0.1
    start = VOXELS[INNER] + np.random.default_rng(0).uniform(0, 1, VOXELS[INNER].shape)
    there = start + at(field, start)
    assert np.linalg.norm(there + at(inverse, there) - start, axis=0).max() < 0.25


def test_no_step_makes_a_tensor_on_the_default_device():
    """In place of a GPU: such a tensor would hold no values here, and could not be mixed with the images."""
    fixed, moving = (torch.from_numpy(1 + 0.3 * smooth_noise(seed, 2)) for seed in (0, 1))

    def results():
        return fit_affine(fixed, moving, [4]), *invertible_pair(fit_field(fixed, moving, {2: 20, 1: 2}), fixed > 0)

    expected = results()
    with torch.device("meta"):
        assert all(np.array_equal(*pair) for pair in zip(results(), expected, strict=True))
