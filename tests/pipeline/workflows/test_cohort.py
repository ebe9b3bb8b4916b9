import re

import pytest

from hfcn.pipeline.cli.main import main
from tests.imitations import adni_image, adnimerge_rows, ptid, touch, write_csv
from tests.support import hfcn, read_tsv

ADNI1, ADNI2 = range(1, 21), range(4001, 4005)


def rows(rids):
    return [
        row
        for rid in rids
        for row in adnimerge_rows(
            rid,
            [{0: "CN"}, {0: "MCI", 12: "MCI", 24: "Dementia"}][rid % 2],
            AGE=60 + rid % 1000,
            ORIGPROT="ADNI1" if rid < 4000 else "ADNI2",
            COLPROT="ADNI2",
        )
    ]


@pytest.fixture
def download(tmp_path):
    for rid in (*ADNI1, *ADNI2, 2001):
        adni_image(tmp_path, rid)
    adni_image(tmp_path, 1, 12, image=7)
    write_csv(tmp_path / "ADNIMERGE.csv", rows([*ADNI1, *ADNI2, 50, 51]))
    return tmp_path


def run(download, *options, data=None):
    assert main(["cohort", str(data or download), "--study", str(download / "study"), *options]) == 0
    return read_tsv(download / "study/cohort.tsv").set_index("participant_id")


def test_it_prints_table_1_and_the_reasons_and_training_waits_for_preprocessing(download):
    printed = [
        re.split(r"\s{2,}", line)
        for line in hfcn("cohort", download, "--study", download / "study").stdout.splitlines()
    ]
    assert ["ADNI1", "NC", "10", "0/10", "71.0 ± 6.1", "16.0 ± 0.0", "28.0 ± 0.0"] in printed
    assert ["ADNI2", "pMCI", "2", "0/2", "62.0 ± 1.4", "16.0 ± 0.0", "28.0 ± 0.0"] in printed
    assert ["2", "in a table, but with no T1"] in printed and ["1", "not a baseline scan"] in printed
    assert (
        "not preprocessed yet" in hfcn("train", "--study", download / "study", "--classes", "NC,pMCI", status=2).stderr
    )


def test_the_named_splits_go_by_entry_phase_and_nobody_moves_when_people_join(download):
    run(download)
    forward, backward = (
        read_tsv(download / f"study/splits/{name}.tsv") for name in ("adni1-to-adni2", "adni2-to-adni1")
    )
    assert forward["split"].value_counts().to_dict() == {"train": 18, "test": 4, "val": 2}
    assert set(forward.query("split == 'test'")["participant_id"]) == set(map(ptid, ADNI2))
    assert set(backward.query("split == 'test'")["participant_id"]) == set(map(ptid, ADNI1))
    adni_image(download, 50)
    run(download)
    grown = read_tsv(download / "study/splits/adni1-to-adni2.tsv")
    assert len(grown) == 25 and len(grown.merge(forward)) == 24
    assert ptid(50) not in set(read_tsv(download / "study/excluded.tsv")["participant_id"])


def test_reading_again_leaves_no_stale_label_or_row(download):
    assert len(run(download, "--sessions", "all")) == 26
    cohort = run(download, "--cohort.horizon_months", "12")
    assert len(cohort) == 25 and cohort.at[ptid(1), "diagnosis"] == "MCI"
    write_csv(download / "DXSUM.csv", [{"RID": 2, "VISCODE": "bl", "DIAGNOSIS": 3}])
    assert ptid(2) not in run(download).index
    assert len(read_tsv(download / "study/excluded.tsv")) == 4


def test_a_second_download_adds_to_the_study(download, tmp_path_factory):
    run(download)
    adni_image(more := tmp_path_factory.mktemp("more"), 51)
    cohort = run(download, "--labels", str(download / "ADNIMERGE.csv"), data=more)
    assert len(cohort) == 26 and cohort.at[ptid(51), "diagnosis"] == "pMCI"
    assert sorted(read_tsv(download / "study/excluded.tsv")["participant_id"]) == [ptid(1), ptid(50)]


def test_a_scan_that_another_download_replaces_is_accounted_for(download, tmp_path_factory):
    before = run(download).at[ptid(2), "t1"]
    adni_image(more := tmp_path_factory.mktemp("more"), 2, image=9)
    run(download, data=more)
    assert read_tsv(download / "study/excluded.tsv").set_index("path").at[before, "reason"].startswith("replaced")


def test_a_download_of_which_nobody_is_left_says_why(tmp_path, capsys):
    adni_image(tmp_path, 1, 24)
    write_csv(tmp_path / "ADNIMERGE.csv", rows([1]))
    assert run(tmp_path).empty and "not a baseline scan" in capsys.readouterr().out


def listed(folder, rows, header="participant_id,t1"):
    (folder / "list.csv").write_text(f"{header}\n{rows}")
    return main(["cohort", str(folder / "list.csv"), "--study", str(folder / "study")])


def test_someone_who_is_in_a_split_cannot_be_renamed(tmp_path, capsys):
    assert listed(tmp_path, "07,a.nii") == listed(tmp_path, "007,a.nii") == 0
    write_csv(tmp_path / "study/splits/holdout.tsv", [{"participant_id": "007", "split": "test"}])
    assert listed(tmp_path, "7,a.nii") == 2 and 'know it as "007"' in capsys.readouterr().err
    assert read_tsv(tmp_path / "study/cohort.tsv")["participant_id"].tolist() == ["007"]


def test_a_pass_goes_with_a_file_that_moves_but_not_to_another_file(tmp_path):
    touch(tmp_path, "a.nii", "c.nii")
    listed(tmp_path, "a,a.nii\nb,b.nii\nc,c.nii")
    write_csv(tmp_path / "study/overrules.tsv", {"participant_id": list("abc"), "qc": ["pass", "pass", "fail"]})
    listed(tmp_path, "a,other.nii\nb,moved.nii\nc,third.nii")
    assert read_tsv(tmp_path / "study/overrules.tsv")["participant_id"].tolist() == ["b", "c"]


def test_phases_need_no_diagnosis(tmp_path):
    assert listed(tmp_path, "a,a.nii,ADNI1\nb,b.nii,ADNI2", "participant_id,t1,phase") == 0
    assert read_tsv(tmp_path / "study/splits/adni1-to-adni2.tsv")["split"].tolist() == ["train", "test"]


def test_a_converter_in_a_table_of_people_is_no_patient(tmp_path):
    touch(tmp_path, "sub-a/anat/sub-a_T1w.nii")
    write_csv(tmp_path / "participants.tsv", [{"participant_id": "sub-a", "diagnosis": "MCI to AD"}])
    assert run(tmp_path)["diagnosis"].tolist() == ["MCI to AD"]
