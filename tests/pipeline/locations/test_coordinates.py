import pytest

from hfcn.pipeline.errors import InputError
from hfcn.pipeline.io.template import colin27
from hfcn.pipeline.locations.table import read_coordinates


def read(tmp_path, text):
    (tmp_path / "places.csv").write_text(text, encoding="utf-8")
    return read_coordinates(tmp_path / "places.csv", colin27())


@pytest.mark.parametrize(
    "text",
    [
        "x,y,z\n-26.5,-20,-14\n26,-20,14\n",
        "My places\n\nName;Z;X;Y\nleft;-14;-26,5;-20\n\nright;14;+26;-20\n",
        "x\ty\tz\n\N{MINUS SIGN}26.5\t\N{EN DASH}20\t-14\n26\t-20\t14\n",
        "level,x,y,z\npatch,-26.5,-20,-14\nregion,0,0,0\npatch,26,-20,14\n",
    ],
)
def test_coordinates_are_read_however_they_were_typed(tmp_path, text):
    assert read(tmp_path, text).to_numpy().tolist() == [[-26.5, -20, -14], [26, -20, 14]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("", "lists no locations"),
        ("0,0,0\n90,110,80", r"row 3: \(90, 110, 80\) is outside the brain.*not voxels"),
        ("0,0,0\n1e300,0,0", "row 3: .* is outside the brain"),
        ("25,-62,-38", "cerebellum"),
        ("0,0,", 'row 2: z is "", not a number'),
        ("0,inf,0", 'row 2: y is "inf", not a number'),
        ("0,0,0\n0.0,0,0", "row 3: this location is listed twice"),
        pytest.param("\n".join(f"{n / 100},0,0" for n in range(513)), "limit of 512", id="too many"),
    ],
)
def test_a_location_that_cannot_be_used_is_named(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, f"x,y,z\n{rows}\n")
