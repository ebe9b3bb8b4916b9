import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hfcn.pipeline.errors import InputError
from hfcn.pipeline.io.tables import read_table, write_table

REQUIRED = ["participant_id", "t1"]
EXPECTED = [{"participant_id": "007", "t1": "a, b.nii"}, {"participant_id": "NA", "t1": "é.nii"}]


@pytest.mark.parametrize(
    "text",
    [
        'participant_id,t1\n007,"a, b.nii"\nNA,é.nii\n',
        "participant_id\tt1\n007\ta, b.nii\nNA\té.nii",
        "\ufeffparticipant_id;t1\r\n007;a, b.nii\r\nNA;é.nii\r\n",
        "sep=;\nOur cohort, 2026;\n;\nParticipant ID;T1;;\n007;a, b.nii;;\n;;;\n\nNA;é.nii;;\n",
        ' participant_id , t1 \r007 , "a, b.nii"\rNA , é.nii \r',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert read_table(tmp_path / "a.csv", REQUIRED).to_dict("records") == EXPECTED


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (["Our cohort"], [], REQUIRED, *(list(row.values()) for row in EXPECTED)):
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx", REQUIRED)
    assert table.to_dict("records") == EXPECTED
    assert table.index.tolist() == [4, 5]

    book.copy_worksheet(sheet)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="several sheets"):
        read_table(tmp_path / "a.xlsx", REQUIRED)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"participant_id;scan;age\n1;a;3", "needs the column t1. Columns found: participant_id, scan, age"),
        ("a.csv", b"", "needs the column participant_id and t1"),
        ("a.csv", b"participant_id,t1,T1\n1,a,b", '"t1" appears twice'),
        ("a.csv", b"participant_id,t1\n1,a\n2,a,b", "row 3: 3 cells under 2 columns"),
        ("a.csv", b'participant_id,t1\n1,"a\n2,b\n3,c\n', "row 2: a quote is never closed"),
        ("a.csv", "participant_id,t1\n1,é".encode("cp1252"), "not UTF-8"),
        ("a.xlsx", b"participant_id,t1", "not a readable table"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / name, REQUIRED)


@given(st.lists(st.text("ab1.'\"=+-@,;\t é", max_size=6).map(str.strip), min_size=1, max_size=4))
def test_any_text_survives_being_written_and_read(tmp_path, cells):
    write_table(tmp_path / "a.tsv", pd.DataFrame({"participant_id": "x", "t1": cells}))
    assert read_table(tmp_path / "a.tsv", REQUIRED)["t1"].tolist() == cells


def test_text_that_a_spreadsheet_would_run_is_written_as_text(tmp_path):
    write_table(tmp_path / "a.tsv", pd.DataFrame({"a": ["=1+1", "@x", "-1+A1", "-2.5"]}))
    assert (tmp_path / "a.tsv").read_text().split() == ["a", "'=1+1", "'@x", "'-1+A1", "-2.5"]
