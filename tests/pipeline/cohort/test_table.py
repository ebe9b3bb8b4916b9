import pandas as pd
import pytest

from hfcn.pipeline.cohort.classes import Classes
from hfcn.pipeline.cohort.identity import people_among, require_no_overlap, require_no_twins
from hfcn.pipeline.cohort.merge import add_to_cohort
from hfcn.pipeline.cohort.table import read_cohort_table
from hfcn.pipeline.cohort.visits import baseline_scans
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.study.scan_files import bids_name


def read(tmp_path, text):
    (tmp_path / "cohort.csv").write_text(text)
    return read_cohort_table(tmp_path / "cohort.csv")


def test_paths_start_at_the_table_and_other_columns_are_kept(tmp_path):
    row = read(tmp_path, "participant_id;t1;Age;Diagnosis;APOE\n007;scans\\a.nii;71,5;n/a;e3,e4").iloc[0]
    assert row[["t1", "age", "diagnosis", "APOE"]].tolist() == [str(tmp_path / "scans/a.nii"), "71.5", "", "e3,e4"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("", "lists no scans"),
        (",,a.nii,", "row 2: participant_id is empty"),
        ("a,,a.nii,\nb,,b.nii,\na,,c.nii,", 'rows 2 and 4: "a" has two scans'),
        ("a1,,a.nii,\nA1,,b.nii,", "look like one id"),
        ("01,,a.nii,\nsub-01,,b.nii,", "look like one id"),
        ("002_S_0295,,a.nii,\nsub-ADNI002S0295,,b.nii,", "look like one id"),
        ("sub-01_ses-01,,a.nii,\nsub-01_ses-02,,b.nii,", "look like one id"),
        ("a,m0,a.nii,\na,M0,b.nii,", "look like one id"),
        ("a,1,a.nii,train\na,2,b.nii,test", "different sides"),
        ("a,,a.nii,tset", 'Did you mean "test"'),
    ],
)
def test_a_table_that_would_mislead_is_refused(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, f"participant_id,session_id,t1,split\n{rows}")


def test_a_later_table_adds_scans_and_replaces_its_own(tmp_path):
    first = read(tmp_path, "participant_id,t1,diagnosis\na,a.nii,NC\nb,b.nii,NC")
    merged, _ = add_to_cohort(first, read(tmp_path, "participant_id,t1,diagnosis\nb,b.nii,AD\nc,c.nii,AD"))
    assert dict(zip(merged["participant_id"], merged["diagnosis"], strict=True)) == {"a": "NC", "b": "AD", "c": "AD"}


def test_a_scan_listed_again_keeps_the_columns_that_the_table_lacks(tmp_path):
    first = read(tmp_path, "participant_id,t1,split,APOE\na,a.nii,test,e3\nb,b.nii,train,e3")
    merged, notes = add_to_cohort(first, read(tmp_path, "participant_id,t1,apoe\na,a.nii,e4"))
    assert merged.drop(columns=["session_id", "t1"]).to_numpy().tolist() == [["b", "train", "e3"], ["a", "test", "e4"]]
    assert notes[1] == "Rows changed: 1 (a)." and notes[2].endswith("cohort.tsv: 1 (b).")


def test_a_file_under_a_corrected_id_loses_its_old_row(tmp_path):
    first = read(tmp_path, "participant_id,t1,diagnosis\na,a.nii,NC")
    merged, _ = add_to_cohort(first, read(tmp_path, "participant_id,session_id,t1,diagnosis\na,bl,a.nii,AD"))
    assert merged["diagnosis"].tolist() == ["AD"]


@pytest.mark.parametrize("sessions", [("02/05/2011", "11/03/2009"), ("followup", "start"), ("m12", "y0")])
def test_visits_of_unclear_order_are_refused(tmp_path, sessions):
    with pytest.raises(InputError, match="came first"):
        baseline_scans(read(tmp_path, "participant_id,session_id,t1\n" + "\n".join(f"a,{s},x" for s in sessions)))


def test_one_persons_follow_up_under_another_id_is_refused():
    require_no_twins(pd.DataFrame({"participant_id": ["a", "b"], "content": ["x x", "y"]}))
    with pytest.raises(InputError, match="same image"):
        require_no_twins(pd.DataFrame({"participant_id": ["a", "b"], "content": ["x y", "y"]}))


def test_each_person_is_represented_by_their_first_visit(tmp_path):
    rows = "a,m12,x,\na,m6,x,\nb,M06,x,\nb,sc,x,\nc,early,x,70\nc,after,x,72\nd,2,x,70\nd,1,x,"
    first = baseline_scans(read(tmp_path, f"participant_id,session_id,t1,age\n{rows}"))
    assert first["session_id"].tolist() == ["m6", "sc", "early", "1"]


def test_any_id_gets_a_safe_folder_of_its_own():
    names = [bids_name("sub", text) for text in ("111", "1_11", "11_1", "../111", "é", "ü", "sub-01")]
    assert len(set(names)) == 7
    assert all(name.removeprefix("sub-").isalnum() and name.isascii() for name in names)
    assert (names[0], names[-1]) == ("sub-111", "sub-01")


def test_classes_merge_labels_and_ignore_case():
    classes = Classes.parse("NC + SMC, MCI")
    assert [classes.of(label) for label in ("nc", "SMC", "pMCI", "MCI", "AD", "")] == ["NC+SMC"] * 2 + ["MCI"] * 2 + [
        ""
    ] * 2


@pytest.mark.parametrize(
    "text", ["AD", "NC,", "NC,nc", "MCI,pMCI", "NC+,AD", "AD,NC", "AD,healthy", "pMCI,sMCI", "patient,HC"]
)
def test_classes_that_are_too_few_overlap_or_fall_in_severity_are_refused(text):
    with pytest.raises(InputError, match="--classes"):
        Classes.parse(text)


def test_across_studies_people_are_matched_by_image_or_public_id_only():
    def people(*rows):
        return pd.DataFrame(rows, columns=["participant_id", "content"])

    fitted = people(("sim0n00003", "d"), ("001", "a"), ("002_S_0295", "b"), ("OAS1_0061", "c"))
    require_no_overlap(fitted, people(("001", "x"), ("OAS2_0061", "y")))
    for same in (
        ("other", "a"),
        ("sub-ADNI002S0295", "x"),
        ("sub-OASIS10061", "x"),
        ("OAS1_0061_MR2", "x"),
        ("002_S_0295_m06", "x"),
        ("rescanned", "x a"),
        ("sim0n00003", "x"),
    ):
        with pytest.raises(InputError, match=same[0]):
            require_no_overlap(fitted, people(same))


def test_people_with_nothing_to_know_them_by_are_not_one_person():
    fitted, scored = (pd.DataFrame({"participant_id": [name], "content": [""]}) for name in "ab")
    assert people_among(fitted, scored) == []


def test_a_missing_age_coded_below_0_does_not_make_a_scan_the_first(tmp_path):
    cohort = read(tmp_path, "participant_id,session_id,t1,age\na,bl,a.nii,71\na,m24,b.nii,-4")
    assert baseline_scans(cohort)["session_id"].tolist() == ["bl"]


def test_a_wholly_empty_column_leaves_what_was_learnt_later(tmp_path):
    earlier = read(tmp_path, "participant_id,t1,mmse,age\na,a.nii,28,70\nb,b.nii,21,80")
    merged, _ = add_to_cohort(earlier, read(tmp_path, "participant_id,t1,mmse,age\na,a.nii,,71\nb,b.nii,,"))
    assert merged[["mmse", "age"]].to_numpy().tolist() == [["28", "71"], ["21", ""]]
