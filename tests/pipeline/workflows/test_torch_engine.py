import pytest

from hfcn.pipeline.api import predict
from hfcn.pipeline.io.images import read_field
from tests.support import TINY, hfcn, read_tsv


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_study_names_its_engine_and_its_model_registers_a_new_scan_with_it(slabs, tmp_path):
    study, run = tmp_path / "study", tmp_path / "study/runs/run"
    engine = ["--registration.engine", "torch", "--registration.spacing_mm", 4, "--jobs", 1]
    hfcn("preprocess", slabs, "--study", study, "--template", slabs / "template.nii", "--aligned", "true", *engine)
    assert "warped_correlation ≥ 0.53" in (study / "qc.html").read_text()
    hfcn("train", "--study", study, "--name", "run", *TINY, "--model.grid", "[3,3,1]")
    page = (run / "report.html").read_text()
    assert "registration in PyTorch" in page and "SyN" not in page

    scan = read_tsv(study / "scans.tsv").iloc[0]
    predict(run / "model", slabs / f"{scan['participant_id']}.nii", tmp_path / "out")
    (anew,) = (tmp_path / "out").rglob("*from-T1w*warp_xfm.nii.gz")
    stored = read_field(study / scan["warp"]).data
    assert stored.any() and (read_field(anew).data == stored).all()
