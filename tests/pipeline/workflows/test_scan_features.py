import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from hfcn.pipeline.execution import executor
from hfcn.pipeline.features import store
from hfcn.pipeline.features.settings import Measurement
from hfcn.pipeline.io.images import read_volume, write_volume
from hfcn.pipeline.io.template import colin27
from hfcn.pipeline.study.layout import Study
from hfcn.pipeline.workflows.scan_features import measure_scans
from hfcn.pipeline.workflows.simulate import simulate
from tests.support import edit_tsv, read_tsv

CONTROL, PATIENT = "sim0n00000", "sim0n00001"
PET = f"sourcedata/{PATIENT}_pet.nii.gz"


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    """A control, and a patient who also has a PET."""
    folder = tmp_path_factory.mktemp("features") / "my study, [1] é"
    study = Study.open(simulate(folder, subjects=2, preprocessed=True, pet=True, pet_missing=0.5, pet_frames=2, jobs=1))
    result = measure_scans(study, Measurement(tissue_mm=2), jobs=1)
    assert result.processed == 2 and result.failed.empty
    assert "1 passed, 0 failed" in result.page.read_text() and "data:image/jpeg" in result.page.read_text()
    return study


@pytest.fixture
def study(measured, tmp_path):
    return Study.open(shutil.copytree(measured.root, tmp_path / "copy"))


def written(study, pattern):
    return {path: path.stat().st_mtime_ns for path in study.root.glob(pattern)}


def test_the_tables_show_the_simulated_disease(measured):
    mri, pet = (store.read_modality(measured, name).droplevel("session_id") for name in store.MEASURED)
    assert mri.shape == (2, 180) and pet.index.tolist() == [PATIENT] and not mri.isna().any(axis=None)
    hippocampi = mri[["Hippocampus_L volume", "Hippocampus_R volume"]].sum(axis=1)
    true_ml = read_tsv(measured.cohort)["hippocampus_ml"].astype(float)
    assert hippocampi[PATIENT] / hippocampi[CONTROL] == pytest.approx(true_ml[1] / true_ml[0], abs=0.06)

    truth = json.loads((measured.root / f"truth/{PATIENT}.json").read_text())["pet_truth"]
    assert truth["uptake"]["Precuneus_L"] < 0.85 * np.median(list(truth["uptake"].values()))
    assert (pet.loc[PATIENT] / pd.Series(truth["suvr"]).add_suffix(" suvr") - 1).abs().median() < 0.02
    about = store.read_about(measured, "pet")
    assert about.regions["Hippocampus_L suvr"] == [37] and about.atlas == "" and "cerebellar grey" in about.text


def test_a_copied_study_with_its_pet_archived_needs_no_work_and_no_ants(study):
    before = written(study, "features/*.tsv")
    assert measure_scans(study).processed == 0
    (study.root / PET).unlink()
    code = (
        "import sys; from hfcn.pipeline.workflows.scan_features import *;"
        "done = measure_scans(Study.open(sys.argv[1]));"
        "assert done.processed == 0 and done.failed.empty and not {'ants', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, study.root], check=True)
    assert written(study, "features/*.tsv") == before and len(before) == 2


def test_a_failed_pet_costs_nothing_else_and_is_listed_until_it_is_taken_out(study):
    before, image = written(study, "sub-*/anat/*.tsv"), read_volume(study.root / PET)
    write_volume(study.root / PET, image.with_data(0 * image.data))
    edit_tsv(study.cohort, lambda table: table.assign(pet=["<b>gone.nii", PET]))
    result = measure_scans(study, jobs=1)
    assert result.processed == 1 and result.failed["modality"].tolist() == ["pet", "pet"]
    assert "is missing" in result.failed["reason"][0] and "blank" in result.failed["reason"][1]
    assert store.modality_names(study) == ["mri"] and written(study, "sub-*/anat/*.tsv") == before
    assert read_tsv(study.excluded).query("step == 'features'")["path"].tolist() == ["<b>gone.nii", PET]
    page = result.page.read_text()
    assert "0 passed, 2 failed" in page and "<b>" not in page and "<img" not in page
    assert measure_scans(study).processed == 0

    edit_tsv(study.cohort, lambda table: table.drop(columns="pet"))
    assert measure_scans(study).page is None and read_tsv(study.excluded).empty and not result.page.exists()


def test_a_users_atlas_is_measured_in_the_kept_tissue_and_stays_in_use(study, tmp_path):
    before, standard, aal = (
        written(study, "sub-*/anat/*dseg.nii.gz"),
        store.read_modality(study, "mri"),
        colin27().atlas,
    )
    own = aal.with_data(np.select([aal.data == 37, aal.data == 68], [2001, 7]).astype(np.int16))
    write_volume(tmp_path / "atlas.nii", own.crop(np.s_[::-1, 20:, :]))
    (tmp_path / "atlas.csv").write_text("index,name\n2001,left seahorse\n")
    assert measure_scans(study, Measurement(str(tmp_path / "atlas.nii")), jobs=1, modalities=["mri"]).processed == 2
    assert store.modality_names(study) == ["mri"] and written(study, "sub-*/anat/*dseg.nii.gz") == before

    (tmp_path / "atlas.nii").unlink()
    kept_pet = pd.read_csv(study.scan_files(PATIENT, "").pet_regions, sep="\t", index_col="name")["suvr"]
    assert measure_scans(study, jobs=1).processed == 1
    mri, about = store.read_modality(study, "mri"), store.read_about(study, "mri")
    assert mri["left seahorse volume"].equals(standard["Hippocampus_L volume"]) and mri.shape == (2, 4)
    assert store.read_modality(study, "pet")["region_7 suvr"].item() == pytest.approx(kept_pet["Precuneus_R"], abs=1e-4)
    assert np.array_equal(read_volume(study.features / about.atlas).data, own.data)
    assert about.regions["region_7 solidity"] == [7] and str(tmp_path) not in str(about) and "AAL" not in about.text


@pytest.mark.parametrize(
    ("change", "redone", "left"),
    [("image", {PATIENT: ["mri", "pet"]}, []), ("reference", {PATIENT: ["pet"]}, ["mri"])],
)
def test_a_call_that_is_killed_leaves_nothing_stale(study, monkeypatch, change, redone, left):
    def killed(function, tasks, jobs):
        assert {person: task[-1] for (person, _), task in tasks.items()} == redone
        assert store.modality_names(study) == left
        raise KeyboardInterrupt

    if change == "image":
        shutil.copy2(study.scan_files(CONTROL, "").image, study.scan_files(PATIENT, "").image)
    monkeypatch.setattr(executor, "side_by_side", killed)
    with pytest.raises(KeyboardInterrupt):
        measure_scans(study, Measurement(pet_reference="brain" if change == "reference" else None))


def test_only_scans_that_passed_preprocessing_have_rows(study):
    edit_tsv(study.scans, lambda table: table.assign(status=["ok", "failed"]))
    edit_tsv(study.cohort, lambda table: pd.concat([table, table[:1].assign(participant_id="no scan")]))
    assert measure_scans(study).failed.empty
    assert store.modality_names(study) == ["mri"] and store.read_modality(study, "mri").index.tolist() == [
        (CONTROL, "")
    ]
