import pandas as pd
import pytest

from hfcn.pipeline.errors import InputError
from tests.imitations import adni_image, adnimerge_rows, touch, write_csv


def pair(stem):
    return f"{stem}.hdr", f"{stem}.img"


@pytest.fixture
def oasis1(tmp_path):
    rows = [
        ("9001_MR1", 74, 0),
        ("9002_MR1", 73, 0.5),
        ("9003_MR1", 65, 1),
        ("9004_MR1", 40, 0),
        ("9005_MR1", 21, "N/A"),
        ("9001_MR2", 74, ""),
    ]
    for number, (session, _, _) in enumerate(rows):
        folder, stem = f"disc{number}/OAS1_{session}", f"OAS1_{session}"
        touch(tmp_path, *pair(f"{folder}/RAW/{stem}_mpr-1_anon"), *pair(f"{folder}/RAW/{stem}_mpr-2_anon"))
        touch(tmp_path, *pair(f"{folder}/FSL_SEG/{stem}_mpr_n4_anon_111_t88_masked_gfc_fseg"))
        touch(tmp_path, *pair(f"{folder}/PROCESSED/MPRAGE/T88_111/{stem}_mpr_n4_anon_111_t88_gfc"))
        if number != 2:
            touch(tmp_path, *pair(f"{folder}/PROCESSED/MPRAGE/SUBJ_111/{stem}_mpr_n3_anon_sbj_111"))
    table = [
        {"ID": f"OAS1_{session}", "M/F": "F", "Age": age, "Educ": 2, "MMSE": 27, "CDR": cdr}
        for session, age, cdr in rows
    ]
    pd.DataFrame(table).to_excel(tmp_path / "oasis_cross-sectional-5708aa.xlsx", index=False)


def test_oasis_1(oasis1, read):
    cohort, unused = read()
    assert cohort[["diagnosis", "t1_version", "field_strength"]].T.to_dict("list") == {
        "OAS1_9001": ["NC", "SUBJ_111", "1.5"],
        "OAS1_9002": ["AD", "SUBJ_111", "1.5"],
        "OAS1_9003": ["AD", "RAW, scan 1", "1.5"],
    }
    assert len(unused) == 6 * 5 - 1 - 3
    reasons = [unused[f"OAS1_{session}_mpr_n3_anon_sbj_111.hdr"] for session in ("9004_MR1", "9005_MR1", "9001_MR2")]
    assert [reason.split(":")[0] for reason in reasons] == [
        "a control younger than every patient",
        "no CDR",
        "not a baseline scan",
    ]
    assert read(cdr_half="MCI", match_ages=False)[0]["diagnosis"].tolist() == ["NC", "MCI", "AD", "NC"]
    assert read(cdr_half="exclude")[0].index.tolist() == ["OAS1_9001", "OAS1_9003"]


def test_oasis_2_labels_each_visit_by_its_cdr_and_no_converter_is_pmci(tmp_path, read):
    visits = [(1, 1, 0, 0), (1, 2, 1200, 0.5), (2, 1, 0, 0.5), (2, 2, 400, 1), (3, 1, 0, 0), (3, 2, 500, 0)]
    for person, visit, _, _ in visits[:4] + visits[5:]:
        touch(tmp_path, *pair(f"OAS2_RAW_PART1/OAS2_900{person}_MR{visit}/RAW/mpr-1.nifti"))
    rows = [
        {
            "Subject ID": f"OAS2_900{person}",
            "MRI ID": f"OAS2_900{person}_MR{visit}",
            "Group": "Converted",
            "MR Delay": days,
        }
        | {"M/F": "M", "Age": 80 + days // 365, "EDUC": 14, "CDR": cdr}
        for person, visit, days, cdr in visits
    ]
    write_csv(tmp_path / "oasis_longitudinal.csv", rows)
    assert read(cdr_half="MCI")[0]["diagnosis"].to_dict() == {"OAS2_9001": "NC", "OAS2_9002": "MCI"}
    cohort, _ = read(all_sessions=True)
    assert cohort[["session_id", "diagnosis", "age"]].to_numpy().tolist() == [
        *(["MR1", "NC", "80"], ["MR2", "AD", "83"], ["MR1", "AD", "80"], ["MR2", "AD", "81"], ["MR2", "NC", "81"])
    ]


def test_bids(tmp_path, read):
    touch(tmp_path, "dataset_description.json", "derivatives/x/sub-007/anat/sub-007_T1w.nii.gz")
    adni_image(tmp_path / "sourcedata", 1)
    names = ["run-10_T1w", "run-2_T1w", "ce-gad_run-1_T1w", "T2w"]
    touch(tmp_path, *(f"sub-007/anat/sub-007_{name}.nii.gz" for name in names), "sub-7/anat/sub-7_T1w.nii")
    touch(tmp_path, "sub-007/pet/sub-007_pet.nii.gz", "sub-7/pet/sub-7_trc-PIB_pet.nii.gz")
    touch(tmp_path, "sub-007/pet/sub-007_pet.json").write_text('{"TracerName": "FDG"}')
    touch(tmp_path, "T1w.json").write_text('{"MagneticFieldStrength": 3}')
    touch(tmp_path, "sub-7/anat/sub-7_T1w.json").write_text('{"MagneticFieldStrength": 1.494}')
    rows = [("sub-007", "89+", "Male", "CN", "left"), ("7", "n/a", "f", "FTD", "n/a"), ("sub-9", 70, "M", "AD", "")]
    write_csv(
        tmp_path / "participants.tsv", pd.DataFrame(rows, columns=["participant_id", "age", "sex", "group", "hand"])
    )
    cohort, unused = read()
    assert cohort[["diagnosis", "age", "sex", "hand", "field_strength", "t1_version", "pet_version"]].T.to_dict(
        "list"
    ) == {
        "sub-007": ["NC", "89", "M", "left", "3", "run-2", "pet"],
        "sub-7": ["FTD", "", "F", "", "1.5", "T1w", ""],
    }
    assert {"sub-9", "sub-007_T2w.nii.gz", "sub-007_T1w.nii.gz", "sub-7_trc-PIB_pet.nii.gz"} < unused.keys()


def test_sessions_without_an_order_are_not_guessed_at(tmp_path, read):
    touch(tmp_path, *(f"sub-{p}/ses-{s}/anat/sub-{p}_ses-{s}_T1w.nii" for p in "ab" for s in ("home", "clinic")))
    rows = [
        {"session_id": "ses-clinic", "acq_time": "1901-05-01T10:00:00"},
        {"session_id": "ses-home", "acq_time": "1900-05-01T10:00:00"},
    ]
    write_csv(tmp_path / "sub-a/sub-a_sessions.tsv", rows)
    cohort, unused = read()
    assert cohort["session_id"].to_dict() == {"sub-a": "ses-home"}
    assert "not clear which session came first" in unused["sub-b_ses-home_T1w.nii"]


@pytest.fixture
def clinica(tmp_path):
    histories = {
        1: {"M000": "MCI", "M024": "AD"},
        2: {"M000": "MCI", "M036": "MCI", "M048": "AD"},
        3: {"M00": "CN"},
        4: {"M000": "MCI", "M012": "MCI"},
    }
    for rid, history in histories.items():
        person = f"sub-ADNI999S000{rid}"
        rows = [{"session_id": f"ses-{session}", "diagnosis": state, "MMSE": 27} for session, state in history.items()]
        write_csv(tmp_path / f"bids/{person}/{person}_sessions.tsv", rows)
        for session in list(history)[rid == 4 :]:
            stem = f"{person}_ses-{session}"
            touch(tmp_path, f"bids/{person}/ses-{session}/anat/{stem}_T1w.nii.gz")
            ends = ["res-1x1x1_T1w.nii.gz", "desc-Crop_res-1x1x1_T1w.nii.gz", "res-1x1x1_affine.mat"]
            touch(
                tmp_path / f"caps/subjects/{person}/ses-{session}/t1_linear",
                *(f"{stem}_space-MNI152NLin2009cSym_{end}" for end in ends),
            )
    entries = {1: "LMCI", 2: "EMCI", 3: "SMC", 4: "LMCI"}
    rows = [
        {"participant_id": f"sub-ADNI999S000{rid}", "diagnosis_sc": entry, "age_bl": 70}
        for rid, entry in entries.items()
    ]
    write_csv(tmp_path / "bids/participants.tsv", rows)


def test_clinicas_bids_and_caps_give_one_cohort_with_labels_from_the_sessions(tmp_path, clinica, read):
    bids, caps = read(tmp_path / "bids")[0], read(tmp_path / "caps", [tmp_path / "bids"])[0]
    for cohort in (bids, caps):
        assert cohort[["diagnosis", "age", "mmse", "phase"]].to_numpy().tolist() == [
            [label, "70", "27", "ADNI1"] for label in ("pMCI", "MCI", "SMC")
        ]
    assert not caps["t1"].str.contains("Crop").any()
    with pytest.raises(InputError, match="as BIDS and as CAPS"):
        read()


def test_adnis_own_tables_label_a_caps_folder_and_a_cohort_table(tmp_path, clinica, read):
    merged = write_csv(tmp_path / "merged.csv", adnimerge_rows(1, {0: "MCI", 24: "MCI"}) + adnimerge_rows(2, {0: "CN"}))
    assert read(tmp_path / "caps", [merged])[0]["diagnosis"].tolist() == ["sMCI", "NC", ""]
    rows = [
        {"participant_id": f"999_S_000{rid}", "t1": f"{rid}.nii", "diagnosis": own}
        for rid, own in ((1, ""), (2, "mine"))
    ]
    cohort, _ = read(write_csv(tmp_path / "list.csv", rows), [merged])
    assert cohort[["diagnosis", "age"]].to_numpy().tolist() == [["sMCI", "70.5"], ["mine", "70.5"]]
    assert [source.split(",")[0] for source in cohort["diagnosis_source"]] == ["merged.csv", "list.csv"]


def test_a_plain_folder_is_matched_to_its_table_by_the_ids_in_its_paths(tmp_path, read):
    people = ["007", "07", "PD_1", "PD_1_b", "P5", "P6", "P8", "gone"]
    write_csv(tmp_path / "my people.csv", [{"Subject ID": person, "DX": "AD"} for person in people])
    used = ["scans/007.nii.gz", "scans/07_T1w.mgz", "PD_1/anat.nii", "scans/pd-1-b.hdr", "P5"]
    others = ["scans/07_other.nii", "PD_1/brain_mask.nii", "scans/0070.nii", "P6/a.nii", "P6/b.nii", "P8/007.nii"]
    touch(tmp_path, *used[:4], "scans/pd-1-b.img", "P5/series1/IM001", "P5/series2/1.dcm", *others)
    cohort, unused = read()
    assert cohort["t1"].to_dict() == {person: str(tmp_path / name) for person, name in zip(people, used, strict=False)}
    assert unused.keys() == {name.split("/")[-1] for name in others} | {"gone", "P8"}
    assert "nothing tells which" in unused["a.nii"] and "several people" in unused["007.nii"]


@pytest.mark.parametrize(("name", "message"), [("ADNI.zip", "Unpack them"), ("a.nii", "holds no table")])
def test_a_folder_that_cannot_be_read_says_why(tmp_path, read, name, message):
    touch(tmp_path, name)
    with pytest.raises(InputError, match=message):
        read()


def test_a_number_in_a_path_is_not_taken_for_a_person_and_a_modality_folder_counts(tmp_path, read):
    write_csv(tmp_path / "people.csv", [{"id": person, "session_id": "ses-M000", "dx": "AD"} for person in "1234"])
    used = ["1/scan.nii", "sub-2_run-1_T1w.nii", "PD/T1/3.nii"]
    touch(tmp_path, *used, "17/T1_run-1.nii", "site_4/18.nii", "FLAIR/3.nii", "PET/4.nii")
    cohort, _ = read()
    assert cohort["t1"].tolist() == [str(tmp_path / name) for name in used] and set(cohort["diagnosis"]) == {"AD"}


def test_a_long_table_without_sessions_is_refused(tmp_path, read):
    write_csv(touch(tmp_path, "a.nii").with_name("people.csv"), [{"id": "a", "age": age} for age in (72, 70)])
    with pytest.raises(InputError, match='row 3: "a" is in row 2 too'):
        read()


def test_sessions_win_over_a_group_and_an_unknown_later_diagnosis_is_not_stable(tmp_path, read):
    touch(
        tmp_path, *(f"sub-{p}/ses-{s}/anat/sub-{p}_ses-{s}_T1w.nii" for p, s in (("a", "01"), ("a", "02"), ("b", "02")))
    )
    write_csv(
        tmp_path / "participants.tsv", [{"participant_id": f"sub-{p}", "group": "cohortA", "age": 70} for p in "ab"]
    )
    visits = [("01", "2001", "MCI"), ("02", "2002", "MCI"), ("03", "2003", "probable AD")]
    rows = [
        {"session_id": f"ses-{s}", "acq_time": f"{year}-01-01", "diagnosis": dx, "age": 72} for s, year, dx in visits
    ]
    write_csv(tmp_path / "sub-a/sub-a_sessions.tsv", rows)
    cohort, unused = read()
    assert cohort[["diagnosis", "age"]].T.to_dict("list") == {"sub-a": ["MCI", "72"]}
    assert unused["sub-b_ses-02_T1w.nii"].startswith("not a baseline")


@pytest.mark.parametrize(
    ("session", "label"),
    [
        *((name, "pMCI") for name in ("", "sc", "v02", "ses-01", "2007-02-20", "M000")),
        ("M024", "AD"),
        ("20090320", "AD"),
        ("init", ""),
    ],
)
def test_adnis_tables_label_a_session_by_any_of_its_names(tmp_path, read, session, label):
    merged = write_csv(tmp_path / "merged.csv", adnimerge_rows(1, {0: "MCI", 12: "MCI", 24: "Dementia"}))
    table = write_csv(tmp_path / "list.csv", [{"participant_id": "999_S_0001", "session_id": session, "t1": "a.nii"}])
    assert read(table, [merged])[0]["diagnosis"].tolist() == [label]
