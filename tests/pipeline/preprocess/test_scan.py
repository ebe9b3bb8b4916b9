import ants
import nibabel as nib
import numpy as np
import pytest
import torch
from nibabel.affines import apply_affine, from_matvec
from scipy import ndimage
from scipy.spatial.transform import Rotation

from hfcn.pipeline.io.images import read_affine, read_field, read_volume
from hfcn.pipeline.io.scans import read_scan
from hfcn.pipeline.io.template import colin27
from hfcn.pipeline.io.volume import Grid, Volume
from hfcn.pipeline.preprocess import itk
from hfcn.pipeline.preprocess.align import alignments
from hfcn.pipeline.preprocess.bias import correct_bias
from hfcn.pipeline.preprocess.outcome import Recipe
from hfcn.pipeline.preprocess.quality import warp_figures
from hfcn.pipeline.preprocess.register import fit_warp
from hfcn.pipeline.preprocess.scan import preprocess_scan
from hfcn.pipeline.preprocess.settings import Registration
from hfcn.pipeline.preprocess.strip import find_brain
from hfcn.pipeline.simulation.anatomy import random_anatomy
from hfcn.pipeline.simulation.scanner import aligned_brain, random_pose, raw_head
from hfcn.pipeline.study.scan_files import ScanFiles
from hfcn.transforms.points import displaced

TEMPLATE = colin27()
BRAIN_MM = apply_affine(TEMPLATE.grid.affine, np.argwhere(TEMPLATE.mask.data)[::200])
MARKER_MM = np.array([-28.0, -10, 32])


def moved(points, field):
    return displaced(points, np.moveaxis(field.data, -1, 0), field.affine)


def align(scan, engine):
    return next(alignments(scan, *find_brain(scan, TEMPLATE), TEMPLATE, Registration(engine)))


def distance(first, second):
    return np.linalg.norm(first - second, axis=-1)


@pytest.fixture(scope="module", params=["ants", "torch"])
def engine(request):
    return request.param


@pytest.fixture(scope="module")
def patient(tmp_path_factory, engine):
    """A simulated head with severe atrophy and a dark marker on the left, stored with its axes as P, S, L."""
    random = np.random.default_rng(0)
    anatomy, pose = random_anatomy(2, random), random_pose(random)
    head = raw_head(TEMPLATE.head, anatomy, pose, 2, random)
    head.data[distance(head.grid.points_mm(), apply_affine(pose, MARKER_MM)) < 5] = 1
    folder = tmp_path_factory.mktemp("patient")
    nib.save(nib.Nifti1Image(head.data, head.affine).as_reoriented([[2, -1], [0, -1], [1, 1]]), folder / "t1.nii.gz")
    files = ScanFiles.within(folder, "a", "", "Colin27")
    assert preprocess_scan(folder / "t1.nii.gz", files, Recipe(TEMPLATE, Registration(engine))).reason == ""
    return folder / "t1.nii.gz", files, anatomy, pose


def test_the_transforms_recover_a_known_pose_and_deformation(patient, engine):
    _, files, anatomy, pose = patient
    truth, affine = apply_affine(pose, moved(BRAIN_MM, anatomy.warp)), read_affine(files.affine)
    affine_error = distance(apply_affine(affine, BRAIN_MM), truth)
    error = distance(apply_affine(affine, moved(BRAIN_MM, read_field(files.warp))), truth)
    assert error.mean() < {"ants": 1.2, "torch": 0.9}[engine] and affine_error.mean() > 1.2


def test_a_coarse_warp_improves_on_an_already_close_alignment(engine):
    anatomy = random_anatomy(0, random := np.random.default_rng(1))
    image, _ = aligned_brain(TEMPLATE.head, anatomy, random)
    warp, _ = fit_warp(image, TEMPLATE, Registration(engine, 4))
    before, after = (warp_figures(image, warp.with_data(warp.data * on), TEMPLATE) for on in (0, 1))
    assert after["warped_correlation"] > before["warped_correlation"]


def test_the_inverse_warp_undoes_the_warp(patient):
    files = patient[1]
    back = moved(moved(BRAIN_MM, read_field(files.warp)), read_field(files.inverse_warp))
    assert distance(back, BRAIN_MM).mean() < 0.2


def test_the_torch_warp_of_a_real_brain_is_smooth_invertible_and_repeats(real_data):
    image = align(read_scan(real_data / "labelled-brains/1116.nii.gz"), "torch").image
    (warp, inverse), (again, _) = (fit_warp(image, TEMPLATE, Registration("torch")) for _ in range(2))
    assert distance(moved(moved(BRAIN_MM, warp), inverse), BRAIN_MM).max() < 0.5
    edges = [moved(BRAIN_MM + step, warp) - moved(BRAIN_MM - step, warp) for step in np.eye(3)]
    assert np.linalg.det(np.stack(edges, -1) / 2).min() > 0.1
    assert torch.cuda.is_available() or np.array_equal(warp.data, again.data)


def test_a_left_marker_is_left_in_the_aligned_image(patient):
    image = read_volume(patient[1].image)
    left, right = image.sample(np.array([MARKER_MM, MARKER_MM * [-1, 1, 1]]))
    assert left < 0.2 * right
    assert image.data.shape == (181, 217, 181) and np.array_equal(image.affine, TEMPLATE.grid.affine)


def test_ants_lays_the_raw_scan_on_the_template_with_the_stored_files(patient):
    t1, files, *_ = patient
    fixed, inside = itk.to_ants(TEMPLATE.brain), ndimage.binary_erosion(TEMPLATE.mask.data, iterations=3)

    def carried(*transforms):
        return ants.apply_transforms(fixed, ants.image_read(str(t1)), list(map(str, transforms))).numpy()[inside]

    affinely, warped = carried(files.affine), carried(files.warp, files.affine)
    # The stored image is the affine one: a warped image would have lost its atrophy.
    assert np.corrcoef(affinely, read_volume(files.image).data[inside])[0, 1] > 0.9
    before, after = np.corrcoef([TEMPLATE.brain.data[inside], affinely, warped])[0, 1:]
    assert after > before + 0.08
    points_mm = moved(TEMPLATE.grid.points_mm()[inside], read_field(files.warp))
    ours = read_scan(t1).sample(apply_affine(read_affine(files.affine), points_mm))
    assert np.abs(warped - ours).max() < 1e-3 * ours.mean()


@pytest.mark.parametrize(
    ("engine", "kind"), [("ants", "simulated"), ("ants", "real"), ("torch", "real")], indirect=["engine"]
)
def test_a_head_pitched_by_45_degrees_lands_where_the_upright_one_does(request, patient, engine, kind):
    if kind == "real":
        scan = read_scan(request.getfixturevalue("real_data") / "ixi-heads/IXI034.nii.gz")
    else:
        scan = read_scan(patient[0])
    upright = align(scan, engine).template_to_scan
    centre, reach = scan.centre_mm(), np.array([110, 150, 150])
    for degrees in (45, -45):
        turn = Rotation.from_euler("x", degrees, degrees=True).as_matrix()
        pitch = from_matvec(turn, centre - turn @ centre)
        pitched = scan.resample(Grid.spanning(centre - reach, centre + reach, 2), np.linalg.inv(pitch))
        found = align(pitched, engine).template_to_scan
        assert distance(apply_affine(found, BRAIN_MM), apply_affine(pitch @ upright, BRAIN_MM)).max() < 1.5


def test_a_known_bias_field_is_removed():
    brain, mask = TEMPLATE.brain.thinned(2), TEMPLATE.mask.thinned(2)
    bias = np.exp(brain.grid.points_mm() @ [0.003, -0.002, 0.002])
    with_bias, without = (
        correct_bias(brain.with_data(brain.data * field), mask).data[mask.data] for field in (bias, 1.0)
    )
    assert np.std(with_bias / without) < 0.15 * np.std(bias[mask.data])


def test_a_stripped_brain_is_aligned_and_keeps_its_outline(engine):
    brain = TEMPLATE.brain.blurred_to(1).thinned(2)
    shift = from_matvec(np.eye(3), [30, -50, 80])
    aligned = align(Volume(brain.data, shift @ brain.affine), engine)
    assert distance(apply_affine(aligned.template_to_scan, BRAIN_MM), BRAIN_MM + shift[:3, 3]).max() < 1
    assert aligned.mask.data[TEMPLATE.mask.data].mean() > 0.98
