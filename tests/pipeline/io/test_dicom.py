import numpy as np
import pytest
from nibabel.affines import from_matvec
from scipy.spatial.transform import Rotation

from hfcn.pipeline.errors import ScanError
from hfcn.pipeline.io.scans import read_scan_and_series
from hfcn.pipeline.io.volume import Volume
from tests.imitations import write_series

OBLIQUE = Rotation.from_euler("xyz", [12, -5, 7], degrees=True).as_matrix() * [1.2, 1, 0.9]
HEAD = Volume(np.random.default_rng(0).integers(1, 3000, (32, 36, 40)), from_matvec(OBLIQUE, [-20, -30, 10]))
OTHER = HEAD.with_data(HEAD.data // 2)


@pytest.mark.parametrize(("axis", "compression"), [(0, None), (1, None), (2, None), (0, "RLE"), (0, "JPEG 2000")])
def test_a_series_gives_its_voxels_where_they_lie(tmp_path, axis, compression):
    write_series(folder := tmp_path / "a, [b] é", HEAD, axis=axis, compression=compression)
    scan, series = read_scan_and_series(folder)
    assert series == "5 MPRAGE" and np.array_equal(scan.data, HEAD.data)
    np.testing.assert_allclose(scan.affine, HEAD.affine, atol=1e-3)


def test_the_t1_is_picked_from_several_series_in_one_heap(tmp_path):
    others = ["AAHead_Scout", "t2_space_flair", "MPRAGE GRAPPA2", "MPRAGE REPEAT", "T1 post gad"]
    for number, description in enumerate(others):
        write_series(tmp_path, OTHER, description, number=number)
    write_series(tmp_path, OTHER.crop(np.s_[:20, :, :]), "t1_se_sag", number=6)
    write_series(tmp_path, OTHER, "MPRAGE", number=7, ImageType=["DERIVED", "SECONDARY"])
    write_series(tmp_path / "deeper", HEAD, "t1_mprage_sag", number=9)
    (tmp_path / "README.txt").write_text("text")
    scan, series = read_scan_and_series(tmp_path)
    assert series == "9 t1_mprage_sag" and np.array_equal(scan.data, HEAD.data)


def test_a_series_without_a_telling_name_is_taken_only_if_it_is_alone(tmp_path):
    write_series(tmp_path, HEAD, "anatomy")
    assert read_scan_and_series(tmp_path)[1] == "5 anatomy"
    write_series(tmp_path, OTHER, "other", number=6)
    with pytest.raises(ScanError, match=r'clearly a 3D T1: "5 anatomy" .* "6 other"'):
        read_scan_and_series(tmp_path)


@pytest.mark.parametrize(
    ("keep", "reason"), [(0, "has missing slices: 1"), (200, "has missing slices: 1"), (-100, "dcm2niix cannot")]
)
def test_a_lost_or_cut_off_slice_fails_the_series(tmp_path, keep, reason):
    path = write_series(tmp_path, HEAD)[11]
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(ScanError, match=reason) as error:
        read_scan_and_series(tmp_path)
    assert str(tmp_path) in str(error.value)


@pytest.mark.parametrize(
    ("tags", "reason"),
    [
        ({"ImagesInAcquisition": 40}, "missing slices: 8"),
        ({"Rows": 9000, "Columns": 9000}, "above the limit"),
        ({"ImageOrientationPatient": None}, "no orientation"),
    ],
)
def test_a_series_is_refused_from_its_headers(tmp_path, tags, reason):
    write_series(tmp_path, HEAD, **tags)
    with pytest.raises(ScanError, match=reason):
        read_scan_and_series(tmp_path)


def test_a_folder_with_two_visits_is_refused(tmp_path):
    write_series(tmp_path / "2019", HEAD)
    write_series(tmp_path / "2023", OTHER, number=2, StudyInstanceUID="1.2.4")
    with pytest.raises(ScanError, match="several visits"):
        read_scan_and_series(tmp_path)
