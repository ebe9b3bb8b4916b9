import os
import shutil
import signal

import nibabel as nib
import numpy as np
import pytest

from tests.support import hfcn, read_tsv, start_hfcn, wait_until

COARSE = ["--registration.spacing_mm", 4]
MARKUP = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def first_call(tmp_path_factory):
    folder = tmp_path_factory.mktemp("preprocess") / "a, [b] é"
    hfcn("simulate", folder, "--subjects", 3, "--voxel_mm", 2)
    heads = sorted(folder.glob("*.nii.gz"))
    (folder / "cut.nii.gz").write_bytes(heads[0].read_bytes()[:100_000])
    (folder / "text.nii").write_text("not an image")
    rows = ["gone,gone.nii.gz", f"007,{heads[0].name}", "cut,cut.nii.gz", f"{MARKUP},text.nii", f"=1+1,{heads[1].name}"]
    (folder / "mine.csv").write_text("\n".join(["participant_id,t1", *rows]))
    return folder, hfcn("preprocess", folder / "mine.csv", "--study", folder / "study", *COARSE, status=3)


@pytest.fixture
def folder(first_call, tmp_path):
    return shutil.copytree(first_call[0], tmp_path / "copy")


def images(study):
    return {path.name: path.stat().st_mtime_ns for path in study.glob("sub-*/anat/*T1w.nii.gz")}


def test_bad_files_fail_alone_with_their_reasons(first_call):
    folder, result = first_call
    scans = read_tsv(folder / "study/scans.tsv").set_index("participant_id")
    assert scans["status"].to_dict() == {
        "gone": "failed",
        "007": "ok",
        "cut": "failed",
        MARKUP: "failed",
        "'=1+1": "ok",
    }
    for person, reason in (("gone", "is missing"), ("cut", "truncated"), (MARKUP, "not a NIfTI")):
        assert reason in scans.at[person, "reason"] and reason in result.stdout
        assert scans.at[person, "image"] == ""
    assert read_tsv(folder / "study/excluded.tsv")["participant_id"].tolist() == ["gone", "cut", MARKUP]
    for column in ("image", "mask", "affine", "warp", "inverse_warp"):
        assert (folder / "study" / scans.at["007", column]).is_file()


def test_the_qc_page_shows_the_worst_first_and_ids_as_text(first_call):
    page = (first_call[0] / "study/qc.html").read_text()
    assert MARKUP not in page and "&lt;script&gt;" in page
    assert page.count("data:image/jpeg") == 2
    assert page.rindex("(failed)") < page.index("data:image/jpeg")


def test_a_second_call_does_only_what_is_new_or_changed(folder):
    command = ["preprocess", folder / "mine.csv", "--study", folder / "study", *COARSE]
    before = images(folder / "study")
    assert "0 processed now" in hfcn(*command, status=3).stdout

    first, _, third = sorted(folder.glob("sim*.nii.gz"))
    date = first.stat().st_mtime_ns
    shutil.copy(third, first)
    os.utime(first, ns=(date, date))
    assert "1 processed now" in hfcn(*command, status=3).stdout
    assert [name[:7] for name, written in images(folder / "study").items() if written != before[name]] == ["sub-007"]


def test_other_settings_or_a_lost_result_make_a_scan_again(folder):
    command = ["preprocess", folder / "mine.csv", "--study", folder / "study"]
    next((folder / "study").glob("sub-007/anat/*.mat")).unlink()
    assert "1 processed now" in hfcn(*command, *COARSE, status=3).stdout
    assert "4 processed now" in hfcn(*command, "--registration.spacing_mm", 3.9, status=3).stdout


def test_scans_of_an_earlier_table_outlive_their_raw_files(folder):
    hfcn("preprocess", folder / "mine.csv", "--study", folder / "study", *COARSE, status=3)
    for head in folder.glob("sim*.nii.gz"):
        head.unlink()
    (folder / "more.csv").write_text("participant_id,t1\nnew,text.nii")
    forgetful = hfcn("preprocess", folder / "more.csv", "--study", folder / "study", status=2)
    assert "spacing_mm=4.0" in forgetful.stderr
    assert (
        "2 scans passed"
        in hfcn("preprocess", folder / "more.csv", "--study", folder / "study", *COARSE, status=3).stdout
    )


def test_a_scan_that_failed_does_not_come_back_with_its_old_image(folder):
    for rows in ("007,corrected but missing.nii", "new,text.nii"):
        (folder / "more.csv").write_text(f"participant_id,t1\n{rows}")
        hfcn("preprocess", folder / "more.csv", "--study", folder / "study", *COARSE, status=3)
        assert read_tsv(folder / "study/scans.tsv").set_index("participant_id").at["007", "status"] == "failed"


def test_ctrl_c_loses_nothing_finished_and_results_repeat(first_call, tmp_path):
    command = ["preprocess", first_call[0], "--study", tmp_path, "--jobs", 1, *COARSE]
    process = start_hfcn(*command)
    wait_until(lambda: any(tmp_path.glob("sub-sim0n00000/anat/[!.]*.json")), process)
    os.killpg(process.pid, signal.SIGINT)
    assert "Traceback" not in process.communicate()[1] and process.returncode == 130
    finished = images(tmp_path)
    assert finished and "not preprocessed yet" in hfcn("train", "--study", tmp_path, status=2).stderr

    assert f"3 scans passed and 0 failed; {3 - len(finished)} processed" in hfcn(*command).stdout
    assert finished.items() <= images(tmp_path).items()
    assert "Simulated data" in (tmp_path / "qc.html").read_text()
    for ending in ("T1w.nii.gz", "to-Colin27_mode-image_desc-warp_xfm.nii.gz"):
        here, there = (
            next(f.glob(f"anat/*{ending}")) for f in (tmp_path / "sub-sim0n00000", first_call[0] / "study/sub-007")
        )
        np.testing.assert_array_equal(nib.load(here).get_fdata(), nib.load(there).get_fdata())


def test_a_users_own_files_are_never_overwritten(tmp_path):
    (tmp_path / "cohort.tsv").write_text("participant_id\tt1\na\ta.nii\n")
    assert "would overwrite" in hfcn("preprocess", tmp_path, "--study", tmp_path, status=2).stderr
    assert "other files" in hfcn("simulate", tmp_path, status=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["participant_id\tt1\na\ta.nii\n"]
