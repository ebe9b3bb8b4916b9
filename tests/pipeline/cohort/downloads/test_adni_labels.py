import pandas as pd
import pytest

from hfcn.pipeline.errors import InputError
from tests.imitations import adni_image, adnimerge_rows, day, ptid, visit_code, write_csv

M, D, N = "MCI", "Dementia", "CN"
# The label that each history has by the paper's §3.1, worked out by reading it.
CASES = {
    1: ("NC", {0: N, 24: N}),
    2: ("NC", {0: N, 24: M, 48: D}),
    3: ("AD", {0: D, 12: D}),
    4: ("sMCI", {0: M, 12: M, 36: M, 96: M}),
    5: ("pMCI", {0: M, 12: M, 24: D, 36: D}),
    6: ("MCI", {0: M, 36: M, 48: D}),
    7: ("MCI", {0: M, 24: M, 48: D}),
    8: ("sMCI", {0: M, 6: M, 12: M}),
    9: ("MCI", {0: M}),
    10: ("MCI", {0: M, 12: M, 36: N}),
    11: ("pMCI", {0: M, 24: M, 38.5: D}),
    12: ("MCI", {0: M, 24: M, 39.5: D}),
    13: ("MCI", {0: M, 12: D, 24: M}),
    14: ("pMCI", {0: M, 6: "", 12: D, 18: ""}),
    15: ("MCI", {0: M, 60: M, 120: D}),
}
EXPECTED = {ptid(rid): label for rid, (label, _) in CASES.items()}
VISITS = [(rid, month, state) for rid, (_, history) in CASES.items() for month, state in history.items()]
MERGED = [row for rid, (_, history) in CASES.items() for row in adnimerge_rows(rid, history)]


def dxsum(column, codes, **columns):
    return [
        {"Phase": "ADNI2", "RID": rid, "VISCODE": "v11", "VISCODE2": visit_code(month), "EXAMDATE": day(month)}
        | {"DXCURREN": -4, "USERDATE": "2020-01-01", column: codes[state], **columns}
        for rid, month, state in VISITS
    ]


@pytest.fixture(autouse=True)
def scans(tmp_path):
    for rid in CASES:
        adni_image(tmp_path, rid)


@pytest.mark.parametrize(
    "rows",
    [
        MERGED,
        pd.DataFrame(MERGED).rename(columns={"DX_bl": "DX.bl"}).replace({"DX": {N: "NL", D: "MCI to Dementia"}}),
        pd.DataFrame(MERGED)[::-1],
        dxsum("DIAGNOSIS", {N: 1, M: 2, D: 3, "": "NA"}),
        dxsum("DIAGNOSIS", {N: N, M: M, D: D, "": ""}),
        dxsum("DXCURREN", {N: "1.0", M: "2.0", D: "3.0", "": -1}),
        dxsum("DXCHANGE", {N: 1, M: 2, D: 3, "": ""}),
        dxsum("DXCHANGE", {N: 7, M: 4, D: 5, "": ""}),
        dxsum("DXCHANGE", {N: 9, M: 8, D: 6, "": ""}),
    ],
)
def test_every_table_gives_the_papers_labels_whatever_its_name(tmp_path, read, rows):
    write_csv(tmp_path / "tables/download (3).csv", rows)
    assert read()[0]["diagnosis"].to_dict() == EXPECTED


def test_tables_that_agree_are_read_together_and_a_label_names_its_source(tmp_path, read):
    write_csv(tmp_path / "ADNIMERGE.csv", [row for row in MERGED if row["VISCODE"] in ("bl", "m12")])
    write_csv(tmp_path / "DXSUM.csv", dxsum("DIAGNOSIS", {N: 1, M: 2, D: 3, "": ""}))
    cohort, _ = read()
    assert cohort["diagnosis"].to_dict() == EXPECTED
    assert cohort.at[ptid(5), "diagnosis_source"] == (
        "ADNIMERGE.csv, row 8, DX at bl; dementia after 24.0 months: DXSUM.csv, row 15, DIAGNOSIS at m24"
    )
    assert cohort.loc[ptid(5), ["age", "sex", "education", "mmse", "site", "phase"]].tolist() == [
        "70.5",
        "F",
        "16",
        "28",
        "999",
        "ADNI1",
    ]


@pytest.mark.parametrize("pattern", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d-%b-%y", "%B %d, %Y", "%Y/%m/%d 00:00"])
def test_a_table_saved_by_a_spreadsheet_gives_the_clean_result(tmp_path, read, pattern):
    path = write_csv(tmp_path / "merged.csv", MERGED)
    clean = read()[0].drop(columns="diagnosis_source")
    table = pd.DataFrame(MERGED).assign(EXAMDATE=[row["EXAMDATE"].strftime(pattern) for row in MERGED])
    text = table.rename(columns=str.lower).to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n;;;\r\n")
    path.write_text(f"Export of visits;;\r\n{text}", encoding="utf-8-sig")
    assert read()[0].drop(columns="diagnosis_source").equals(clean)
    path.unlink()
    pd.DataFrame(MERGED).to_excel(tmp_path / "merged.xlsx", index=False)
    assert read()[0].drop(columns="diagnosis_source").equals(clean)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"EXAMDATE": "03/04/2007"}, r'merged.csv, row 2: EXAMDATE is "03/04/2007".* day or the month'),
        ({"EXAMDATE": "March 2007"}, "merged.csv, row 2: .* not a date"),
        ({"DX": "Demntia"}, 'no DX code "Demntia" in .*merged.csv, row 2'),
        ({"VISCODE": "<b>bl</b>"}, "row 2: .* is not a visit's code"),
        ({"MMSE": 99}, "MMSE is .99., above 30"),
        ({"AGE": "old"}, 'merged.csv, row 2: AGE is "old"'),
    ],
)
def test_a_cell_that_cannot_be_read_is_named(tmp_path, read, change, message):
    write_csv(tmp_path / "merged.csv", [MERGED[0] | change])
    with pytest.raises(InputError, match=message):
        read()


@pytest.mark.parametrize(
    ("rules", "changed"),
    [
        ({"horizon_months": 48}, {6: "pMCI", 7: "pMCI", 12: "pMCI"}),
        ({"tolerance_months": 1}, {11: "MCI"}),
        ({"min_follow_up_months": 36}, {8: "MCI"}),
        ({"reverters": "ignore"}, {10: "sMCI", 13: "pMCI"}),
        ({"reverters": "exclude"}, {10: None, 13: None}),
    ],
)
def test_each_setting_changes_only_whom_it_should(tmp_path, read, rules, changed):
    write_csv(tmp_path / "merged.csv", MERGED)
    expected = EXPECTED | {ptid(rid): label for rid, label in changed.items()}
    assert read(**rules)[0]["diagnosis"].to_dict() == {person: label for person, label in expected.items() if label}


def test_subgroups_and_other_dementias_follow_their_settings(tmp_path, read):
    write_csv(tmp_path / "merged.csv", [*adnimerge_rows(1, {0: N}, "SMC"), *adnimerge_rows(4, {0: M, 12: M}, "EMCI")])
    rows = [row for row in dxsum("DIAGNOSIS", {N: 1, M: 2, D: 3, "": ""}, DXDDUE=2) if row["RID"] in (2, 3, 5)]
    write_csv(tmp_path / "dxsum.csv", rows)

    def labels(**rules):
        return [read(**rules)[0]["diagnosis"].get(ptid(rid)) for rid in (1, 4, 2, 3, 5)]

    assert labels() == ["SMC", "sMCI", "NC", None, None]
    assert labels(smc="NC", emci="EMCI", other_dementia="AD") == ["NC", "EMCI", "NC", "AD", "pMCI"]
    assert labels(smc="exclude", emci="exclude")[:2] == [None, None]


def test_conflicting_diagnoses_leave_the_person_out_and_name_both_rows(tmp_path, read):
    write_csv(tmp_path / "a.csv", MERGED)
    write_csv(tmp_path / "b.csv", [{"RID": 4, "VISCODE2": "m12", "DIAGNOSIS": 3}])
    cohort, unused = read()
    assert set(cohort.index) == EXPECTED.keys() - {ptid(4)}
    assert list(unused.values()) == [
        "conflicting diagnoses for one visit: MCI in a.csv, row 10, DX at m12, and AD in b.csv, row 2, DIAGNOSIS at m12"
    ]


def test_baseline_wins_over_screening_which_stands_in_for_it_and_a_rollover_is_neither(tmp_path, read):
    visits = [(1, "v01", -1, 2), (1, "v03", 0, 3), (2, "4_sc", -1, 1), (3, "init", 0, 3), (4, "f", 0, 2)]
    write_csv(
        tmp_path / "dx.csv",
        [
            {"PTID": ptid(rid), "VISCODE": code, "EXAMDATE": day(month), "DIAGNOSIS": state}
            for rid, code, month, state in visits
        ],
    )
    write_csv(tmp_path / "mmse.csv", [{"RID": 1, "VISCODE2": "sc", "VISDATE": day(-1), "MMDATE": 1, "MMSCORE": 24}])
    write_csv(
        tmp_path / "demog.csv", [{"RID": 1, "PTGENDER": code, "PTDOB": "02/1937", "PTEDUCAT": 12} for code in (-4, 1)]
    )
    cohort, _ = read()
    assert cohort["diagnosis"][:4].tolist() == ["AD", "NC", "", ""]
    assert cohort.loc[ptid(1), ["mmse", "sex", "age", "education"]].tolist() == ["24", "M", "70.0", "12"]


def test_a_conversion_whose_date_is_mistyped_is_not_lost(tmp_path, read):
    rows = adnimerge_rows(1, {0: M, 12: M, 24: D})
    write_csv(tmp_path / "merged.csv", [*rows[:2], rows[2] | {"EXAMDATE": "2000-03-14"}])
    assert read()[0].at[ptid(1), "diagnosis"] == "pMCI"


def test_a_scan_after_a_conversion_is_never_pmci(tmp_path, read):
    write_csv(tmp_path / "merged.csv", adnimerge_rows(1, {0: M, 12: D, 24: M, 36: D}))
    adni_image(tmp_path, 1, 24, image=7)
    assert read(all_sessions=True)[0].loc[ptid(1), "diagnosis"].tolist() == ["MCI", "MCI"]


def test_each_session_is_labelled_as_of_its_own_visit(tmp_path, read):
    write_csv(tmp_path / "merged.csv", MERGED)
    later = [
        adni_image(tmp_path, rid, month, image=rid * 100 + round(month))
        for rid, month in ((5, 12.4), (5, 24.2), (5, 60), (6, 36))
    ]
    assert [read()[1][path.name] for path in later] == ["not a baseline scan: --sessions all takes it"] * 4
    cohort = read(all_sessions=True)[0].loc[[ptid(5), ptid(6)], ["session_id", "diagnosis", "mmse", "age"]]
    assert cohort.to_numpy().tolist() == [
        ["bl", "pMCI", "28", "70.5"],
        ["m12", "pMCI", "27", "71.53"],
        ["m24", "AD", "26", "72.52"],
        ["m60", "", "", "75.5"],
        ["bl", "MCI", "28", "70.5"],
        ["m36", "pMCI", "25", "73.5"],
    ]
