import dataclasses

import numpy as np
import pytest
from nibabel.affines import from_matvec
from scipy import ndimage
from scipy.spatial.transform import Rotation

from hfcn.pipeline.io.images import read_affine, write_volume
from hfcn.pipeline.io.scans import read_scan
from hfcn.pipeline.io.template import colin27
from hfcn.pipeline.preprocess import scan
from hfcn.pipeline.preprocess.gate import first_exceeded
from hfcn.pipeline.preprocess.outcome import Recipe
from hfcn.pipeline.preprocess.quality import alignment_figures, warp_figures
from hfcn.pipeline.preprocess.register import no_warp
from hfcn.pipeline.preprocess.settings import Registration
from hfcn.pipeline.preprocess.strip import find_brain
from hfcn.pipeline.simulation.anatomy import random_anatomy
from hfcn.pipeline.simulation.scanner import aligned_brain
from hfcn.pipeline.study.scan_files import ScanFiles
from tests.spoiled import SPOILERS

TEMPLATE = colin27()
BRAIN = TEMPLATE.brain.resample(TEMPLATE.grid)
COARSE = Recipe(TEMPLATE, Registration(spacing_mm=4))


@pytest.fixture(params=["ants", "torch"])
def coarse(request):
    return Recipe(TEMPLATE, Registration(request.param, spacing_mm=4))


def preprocess(folder, image, recipe=COARSE):
    write_volume(folder / "t1.nii", image)
    files = ScanFiles.within(folder, "a", "", "Colin27")
    return scan.preprocess_scan(folder / "t1.nii", files, recipe), files


def pitched(degrees):
    return from_matvec(Rotation.from_euler("x", degrees, degrees=True).as_matrix())


@pytest.fixture(scope="module")
def real_head(real_data):
    head = read_scan(real_data / "ixi-heads/IXI096.nii.gz")
    return head, find_brain(head, TEMPLATE)[0]


@pytest.mark.parametrize(
    ("kind", "engine"),
    [(kind, "ants") for kind in SPOILERS]
    + [(kind, "torch") for kind in ("T2", "top cut off", "much face left on", "upside down")],
)
def test_a_spoiled_head_fails_with_its_reason(tmp_path, real_head, kind, engine):
    spoil, reason = SPOILERS[kind]
    outcome, files = preprocess(tmp_path, spoil(*real_head), Recipe(TEMPLATE, Registration(engine, spacing_mm=4)))
    if (kind, engine) == ("much face left on", "torch"):
        reason = "left on"  # The face does not drag this affine away, so the outline still fits.
    assert reason in outcome.reason and not files.image.exists()


@pytest.mark.parametrize("engine", ["ants", "torch"])
def test_a_brain_stored_back_to_front_fails_however_well_it_is_warped(tmp_path, real_head, engine):
    head, mask = real_head
    reversed_brain = head.with_data((head.data * mask.data)[:, ::-1])
    outcome, _ = preprocess(tmp_path, reversed_brain, Recipe(TEMPLATE, Registration(engine)))
    assert outcome.reason and outcome.figures["outline_dice"] > 0.92


@pytest.mark.parametrize("kind", ["mask", "noise in a brain's shape", "T2", "top cut off"])
def test_a_spoiled_template_fails_with_its_reason(tmp_path, kind):
    spoil, reason = SPOILERS[kind]
    assert reason in preprocess(tmp_path, spoil(BRAIN.thinned(2), TEMPLATE.mask.thinned(2)))[0].reason


def test_a_brain_left_tilted_fails_by_its_outline_or_by_the_warp_that_turns_it(tmp_path, coarse):
    assert alignment_figures(BRAIN.resample(TEMPLATE.grid, pitched(20)), TEMPLATE)["outline_dice"] < 0.92
    outcome, _ = preprocess(
        tmp_path, BRAIN.resample(TEMPLATE.grid, pitched(8)), dataclasses.replace(coarse, aligned=True)
    )
    assert "left the brain tilted" in outcome.reason


def test_a_folded_warp_fails():
    warp = no_warp(TEMPLATE)
    warp.data[20, ..., 0] = 10
    assert first_exceeded(warp_figures(BRAIN, warp, TEMPLATE)).figure == "folded_percent"


def test_severe_atrophy_and_a_wide_rim_of_fluid_pass(tmp_path, coarse):
    random = np.random.default_rng(0)
    anatomy = random_anatomy(5, random)
    image, mask = aligned_brain(TEMPLATE.head, anatomy, random)
    rim = ndimage.maximum_filter(mask.data, 11) & ~mask.data
    assert anatomy.ventricles_ml > 60
    assert preprocess(tmp_path, image.with_data(image.data + 200 * rim).thinned(2), coarse)[0].reason == ""


def test_a_failed_alignment_is_tried_again_from_other_poses(tmp_path, monkeypatch):
    def misled(image, template, gpu):
        mask, pose = find_brain(image, template)
        return mask, dataclasses.replace(pose, matrix=pose.matrix @ pitched(90), others=[pose.others[0], pose.matrix])

    monkeypatch.setattr(scan, "find_brain", misled)
    outcome, files = preprocess(tmp_path, BRAIN.thinned(2))
    assert outcome.reason == "" and np.abs(read_affine(files.affine) - np.eye(4))[:3, :3].max() < 0.03


@pytest.mark.parametrize("person", ["IXI484", "IXI175"])
def test_real_heads_with_wide_fluid_spaces_or_large_ventricles_pass_with_room_to_spare(real_data, tmp_path, person):
    outcome, _ = preprocess(tmp_path, read_scan(real_data / f"ixi-heads/{person}.nii.gz"), Recipe(TEMPLATE))
    assert (
        outcome.reason == "" and outcome.figures["outline_dice"] > 0.94 and outcome.figures["warped_correlation"] > 0.55
    )


def test_a_long_neck_changes_nothing(tmp_path, real_head):
    head, mask = real_head
    neck = np.pad(head.data, [(0, 0), (0, 0), (60, 0)], mode="edge")
    outcome, _ = preprocess(tmp_path, type(head)(neck, head.affine @ from_matvec(np.eye(3), [0, 0, -60])))
    assert outcome.reason == "" and outcome.figures["brain_ml"] == pytest.approx(mask.volume_ml, rel=0.03)
