import nibabel as nib
import numpy as np
import pytest

from hfcn.pipeline.cli.main import main
from hfcn.pipeline.io.images import read_volume, write_volume
from hfcn.pipeline.io.scans import read_scan
from hfcn.pipeline.simulation.person import simulate_person
from hfcn.pipeline.simulation.settings import Simulation
from tests.imitations import adni_image, adnimerge_rows, ptid, write_csv, write_series
from tests.support import TINY, edit_tsv, hfcn, read_tsv

COARSE = ["--registration.spacing_mm", 4]


def test_an_adni_download_goes_through_and_one_image_as_nifti_and_as_dicom_is_caught(tmp_path):
    download, study = tmp_path / "my ADNI, [1] é", tmp_path / "study"
    simulate_person(Simulation.parse(0, 2.5, "NC", []), 0, head := adni_image(download, 1))
    (placeholder := adni_image(download, 2, description="MPRAGE")).unlink()
    scan = read_scan(head)
    write_series(placeholder.parent, scan.with_data(scan.data * 2), MagneticFieldStrength=1.5)
    write_volume(adni_image(download, 3), scan.with_data(scan.data > 300))
    states = {1: "CN", 2: "Dementia", 3: "Dementia"}
    write_csv(download / "a.csv", [row for rid, state in states.items() for row in adnimerge_rows(rid, {0: state})])

    printed = hfcn("preprocess", download, "--study", study, *COARSE, status=3).stdout
    assert "Failed, by class: AD: 1 of 2; NC: 0 of 1." in printed and "Failed, by site: 999: 1 of 3." in printed
    assert read_tsv(study / "scans.tsv")[["status", "series"]].to_numpy().tolist() == [
        ["ok", ""],
        ["ok", "5 MPRAGE"],
        ["failed", ""],
    ]
    assert read_tsv(study / "excluded.tsv")[["participant_id", "step"]].to_numpy().tolist() == [[ptid(3), "preprocess"]]
    assert (
        f"{ptid(1)} and {ptid(2)}: same image" in printed and "seem to be one person" in (study / "qc.html").read_text()
    )
    assert "have the same image" in hfcn("train", "--study", study, status=2).stderr
    assert not (study / "splits").exists()


def test_a_real_rescan_under_another_id_is_flagged_and_other_people_are_not(real_data, tmp_path):
    rows = [{"participant_id": name, "t1": real_data / f"labelled-brains/{name}.nii.gz"} for name in (1002, 1003, 1023)]
    hfcn("preprocess", write_csv(tmp_path / "list.csv", rows), "--study", tmp_path / "study", *COARSE)
    pairs = read_tsv(tmp_path / "study/duplicates.tsv")
    assert pairs[["participant_id", "other_participant_id", "kind"]].to_numpy().tolist() == [
        ["1003", "1023", "likely rescan"]
    ]


@pytest.fixture
def aligned_table(simulated_study, tmp_path):
    """Twelve aligned people at two field strengths. The first has lost the top of the brain."""
    people = read_tsv(simulated_study / "cohort.tsv").merge(read_tsv(simulated_study / "scans.tsv"))[:12]
    people["t1"] = [simulated_study / path for path in people["image"]]
    cut = read_volume(people.at[0, "t1"])
    write_volume(tmp_path / "cut.nii", cut.with_data(cut.data * (np.arange(181) < 125)))
    people.at[0, "t1"], people["field_strength"] = tmp_path / "cut.nii", ["1.5", "1.5", "3", "3"] * 3
    people["split"] = ["train"] * 8 + ["test"] * 4
    return write_csv(tmp_path / "list.csv", people[["participant_id", "t1", "diagnosis", "field_strength", "split"]])


def test_a_user_overrules_the_gate_both_ways_and_the_run_says_so(aligned_table, tmp_path, capsys):
    study = tmp_path / "study"
    command = ["preprocess", aligned_table, "--study", study, "--aligned", "true", "--registration.engine", "none"]
    assert "failed: sim0n00000: white matter lies bare" in hfcn(*command, status=3).stdout
    verdicts = tmp_path / "verdicts.csv"
    verdicts.write_text(
        "Participant ID;QC;note\nsim0n00000;PASS;the temporal lobes are whole\nsim0n00001;fail;motion\n"
    )
    assert "11 scans passed and 1 failed; 1 processed now" in hfcn(*command, "--overrule", verdicts, status=3).stdout
    assert "0 processed now" in hfcn(*command, status=3).stdout
    assert nib.load(study / read_tsv(study / "scans.tsv").at[0, "image"]).shape == (181, 217, 181)

    edit_tsv(
        study / "duplicates.tsv",
        lambda t: t.reindex([0]).assign(
            participant_id="sim0n00002", other_participant_id="sim0n00009", kind="likely rescan"
        ),
    )
    hfcn("train", "--study", study, "--name", "run", *TINY, "--config", "smoke")
    people, page = read_tsv(study / "runs/run/people.tsv"), (study / "runs/run/report.html").read_text()
    assert len(people) == 11 and people.at[0, "overruled"].startswith("passed by the user: the temporal lobes")
    phrases = ["sim0n00001 failed by the user: motion", "By field strength", "sim0n00002 and sim0n00009"]
    assert [phrase for phrase in phrases if phrase not in page] == []

    verdicts.write_text("participant_id,qc\nnobody,pass")
    assert main([*map(str, command), "--overrule", str(verdicts)]) == 2
    assert 'row 2: "nobody" is not in the study' in capsys.readouterr().err
    verdicts.write_text("participant_id,qc")
    assert "failed: sim0n00000" in hfcn(*command, "--overrule", verdicts, status=3).stdout
