import numpy as np
import pytest

from hfcn.pipeline.io.volume import Volume
from tests.imitations import SCALED, adni_image, adnimerge_rows, day, ptid, touch, write_csv, write_series

BEST_FIRST = [
    *("MPR-R____N3__Scaled", "MPR__GradWarp__B1_Correction__N3__Scaled_2", "MPR__GradWarp__N3", "MT1__GradWarp__N3m"),
    *(
        "MT1__N3m",
        "Sag_IR-FSPGR",
        "MP-RAGE_REPEAT",
        "Accelerated_Sagittal_MPRAGE__MSV21_",
        "Accelerated_Sagittal_MPRAGE_ND",
    ),
]
NEVER = [
    "MPR__GradWarp__B1_Correction__Mask",
    "3_Plane_Localizer",
    "B1-calibration_Head",
    "Field_Mapping",
    "Axial_PD_T2_FSE",
]
SMOOTHED = "Coreg,_Avg,_Std_Img_and_Vox_Siz,_Uniform_"


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("best", range(len(BEST_FIRST)))
def test_the_best_version_is_taken_and_recorded_and_the_others_are_accounted_for(tmp_path, read, best, old):
    names = [*BEST_FIRST[best:], *NEVER]
    paths = [
        adni_image(tmp_path, 1, description=name, image=900 - number, old=old) for number, name in enumerate(names)
    ]
    cohort, unused = read()
    assert cohort[["t1", "t1_version"]].to_numpy().tolist() == [[str(paths[0]), f"{names[0]}, I900"]]
    assert unused.keys() == {path.name for path in paths[1:]}
    assert all(unused[path.name].startswith("not a T1") for path in paths[-len(NEVER) :])


@pytest.mark.parametrize("told_by", ["xml", "adnimerge", "search", "dicom"])
def test_adni1_takes_1_5_tesla_and_later_phases_3(tmp_path, read, told_by):
    rows = []
    for rid, fields in ((1, ("3.0", "1.5")), (4001, ("1.5", "2.89"))):
        for number, field in enumerate(fields):  # The wanted one is the later.
            path = adni_image(
                tmp_path, rid, number / 2 - 0.7, "MPRAGE", image=(image := rid * 10 + number), series=image
            )
            if told_by == "xml":
                name = f"ADNI/ADNI_{ptid(rid)}_MPRAGE_S{image}_I{image}.xml"
                touch(tmp_path, name).write_text(f'<idaxs><protocol term="Field Strength">{field}</protocol></idaxs>')
            elif told_by == "dicom":
                path.unlink()
                write_series(path.parent, Volume(np.ones((2, 2, 2)), np.eye(4)), MagneticFieldStrength=field)
            elif told_by == "search":
                rows.append({"Subject ID": ptid(rid), "Image ID": image, "Imaging Protocol": f"Field Strength={field}"})
            else:
                rows += adnimerge_rows(rid, {0: "CN"}, IMAGEUID=image, FLDSTRENG=f"{field} Tesla MRI")
    if rows:
        write_csv(tmp_path / "table.csv", rows)
    cohort, unused = read()
    assert cohort[["field_strength", "t1_version", "phase"]].to_numpy().tolist() == [
        ["1.5", "MPRAGE, I11", "ADNI1"],
        ["3", "MPRAGE, I40011", "ADNI2"],
    ]
    assert len(unused) == 2


def test_without_field_strengths_the_screening_scan_is_taken_unless_only_a_rescan_was_processed(tmp_path, read):
    screening, _ = adni_image(tmp_path, 1, -0.7, "MPR__GradWarp__N3", image=2), adni_image(tmp_path, 1, 0.1, image=1)
    _, rescan = adni_image(tmp_path, 2, -0.7, "MPRAGE", image=3), adni_image(tmp_path, 2, -0.2, image=4)
    assert read()[0]["t1"].tolist() == [str(screening), str(rescan)]


def test_fdg_is_paired_within_six_months_at_one_resolution(tmp_path, read):
    for rid in range(1, 6):
        adni_image(tmp_path, rid)
    pets = [
        (1, 1, f"{SMOOTHED}Resolution"),
        (2, 5, f"{SMOOTHED}Resolution"),
        (3, 1, "Co-registered,_Averaged"),
        (1, 0, "ADNI_Brain_PET__Raw_FDG"),
        (3, 1, f"{SMOOTHED}6mm_Res"),
        (4, 12, f"{SMOOTHED}Resolution"),
        (5, 0, f"AV45_{SMOOTHED}Resolution"),
    ]
    paths = [adni_image(tmp_path, *pet, image=number + 1, kind="PT") for number, pet in enumerate(pets)]
    cohort, unused = read()
    assert cohort["pet"].tolist() == [*map(str, paths[:3]), "", ""]
    assert unused.keys() == {path.name for path in paths[3:]}


def test_the_collections_table_alone_gives_entry_groups_and_tells_a_later_scan(tmp_path, read):
    listed = [(1, "CN", "sc"), (2, "LMCI", "1"), (3, "Patient", "v02"), (4, "AD", "m12"), (10001, "SMC", "4_sc")]
    for rid, _, _ in listed:
        adni_image(tmp_path, rid)
    rows = [
        {
            "Image Data ID": f"I{100_000 + rid}",
            "Subject": ptid(rid),
            "Group": group,
            "Sex": "M",
            "Age": 77,
            "Visit": visit,
            "Acq Date": "2/3/2007",
        }
        for rid, group, visit in listed
    ]
    write_csv(tmp_path / "mine_1_02_2027.csv", rows, quoting=1)
    cohort, _ = read()
    assert cohort["diagnosis"].to_dict() == {ptid(1): "NC", ptid(2): "MCI", ptid(3): "", ptid(10001): "SMC"}
    assert cohort.loc[ptid(10001), ["age", "sex", "phase"]].tolist() == ["77", "M", "ADNI4"]


def test_every_file_and_person_is_used_or_has_a_reason(tmp_path, read):
    adni_image(tmp_path, 1)
    late = adni_image(tmp_path, 2, 12)
    wrong = touch(tmp_path, f"ADNI/{ptid(3)}/{SCALED}/{day(0)}_09_30_00.0/I7/ADNI_{ptid(3)}_MR_x_S1_I8.nii")
    slices = [
        f"ADNI/{ptid(4)}/MPRAGE/{day(0)}_09_30_00.0/I9/ADNI_{ptid(4)}_MR_MPRAGE_br_raw_2007_{n}.dcm" for n in range(3)
    ]
    touch(tmp_path, *slices, "part2.zip", "ADNI/notes.txt", ".DS_Store")
    write_csv(tmp_path / "merged.csv", [row for rid in (1, 2, 5) for row in adnimerge_rows(rid, {0: "CN"})])
    write_csv(tmp_path / "APOERES.csv", [{"PTID": ptid(1), "ID": 5, "GENOTYPE": "3/4"}])
    cohort, unused = read()
    assert cohort.index.tolist() == [ptid(1), ptid(4)] and cohort.at[ptid(4), "t1"].endswith("/I9")
    reasons = {
        late.name: "not a baseline",
        wrong.name: "different image ids: 7, 8",
        ptid(5): "no T1",
        "part2.zip": "must be unpacked",
        "notes.txt": "not a scan",
        "APOERES.csv": "not a scan or a label table",
    }
    assert unused.keys() == reasons.keys() and all(reasons[name] in unused[name] for name in reasons)


def test_no_scan_passes_for_a_baseline_that_it_is_not(tmp_path, read):
    _, screening = adni_image(tmp_path, 1, -30, image=1), adni_image(tmp_path, 1, image=2)
    adni_image(tmp_path, 2, 60)
    adni_image(tmp_path, 3)
    visits = [(1, "bl", 0, 1), (2, "m60", 60, 3), (3, "f", -1, 1)]
    write_csv(
        tmp_path / "dx.csv",
        [{"RID": rid, "VISCODE2": code, "EXAMDATE": day(month), "DIAGNOSIS": dx} for rid, code, month, dx in visits],
    )
    write_csv(
        tmp_path / "list.csv",
        [{"Image ID": 100_000 + rid, "Subject": ptid(rid), "Group": "CN", "Visit": 27} for rid in (2, 3)],
    )
    (tmp_path / "DATADIC.csv").write_text("FLDNAME,TEXT\nRID,µ\nDIAGNOSIS,é\n", encoding="cp1252")
    cohort, unused = read()
    assert cohort["t1"].tolist() == [str(screening)]
    assert sorted(reason.split(":")[0] for reason in unused.values())[:3] == [
        "failed screening",
        "made long before the baseline visit",
        "not a baseline scan",
    ]
