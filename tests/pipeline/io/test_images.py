import errno
import gzip
from itertools import permutations, product
from unittest.mock import Mock

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nibabel.affines import apply_affine, from_matvec
from nibabel.orientations import axcodes2ornt, ornt_transform
from scipy.spatial.transform import Rotation

from hfcn.pipeline.errors import ScanError
from hfcn.pipeline.io.images import content_digest
from hfcn.pipeline.io.scans import read_scan
from hfcn.pipeline.io.template import colin27
from hfcn.pipeline.preprocess.itk import to_ants

DATA = np.random.default_rng(0).integers(1, 100, (20, 22, 24)).astype(np.int16)
DATA[2, 15, 7] = 1000
AFFINE = from_matvec(np.diag([2, 3, 4]), [-20, -30, -40])
MARKER_MM = [-16, 15, -12]


@pytest.mark.parametrize(("order", "signs"), list(product(permutations(range(3)), product([1, -1], repeat=3))))
def test_a_left_marker_stays_left_under_every_axis_order(tmp_path, order, signs):
    data = DATA[tuple(slice(None, None, sign) for sign in signs)].transpose(order)
    corner = apply_affine(AFFINE, [0 if sign > 0 else n - 1 for sign, n in zip(signs, DATA.shape, strict=True)])
    nib.save(nib.Nifti1Image(data, from_matvec((AFFINE[:3, :3] * signs)[:, order], corner)), tmp_path / "scan.nii")
    scan = read_scan(tmp_path / "scan.nii")
    np.testing.assert_array_equal(scan.data, DATA)
    np.testing.assert_allclose(scan.affine, AFFINE)
    assert scan.sample(np.array([MARKER_MM], dtype=float)) == 1000
    for_ants = to_ants(scan)
    assert list(for_ants.origin + for_ants.direction @ (np.array([2, 15, 7]) * for_ants.spacing)) == [16, -15, -12]


def test_the_atlas_has_its_left_hippocampus_on_the_left():
    template = colin27()
    assert template.label_names[int(template.atlas.sample(np.array([[-27.0, -20, -15]]))[0])] == "Hippocampus_L"


@pytest.mark.parametrize(
    ("kind", "name"), [(nib.MGHImage, "a.mgz"), (nib.Nifti2Image, "a.nii.gz"), (nib.Nifti1Pair, "a.img")]
)
def test_one_image_is_recognised_in_any_format(tmp_path, kind, name):
    nib.save(kind(DATA, AFFINE), tmp_path / name)
    nib.save(nib.Nifti1Image(DATA[..., None], AFFINE), tmp_path / "plain.nii")
    assert content_digest(read_scan(tmp_path / name)) == content_digest(read_scan(tmp_path / "plain.nii"))


def nifti(data=DATA, affine=AFFINE, **fields):
    image = nib.Nifti1Image(data, affine)
    header = image.header.copy()
    header.set_data_offset(352)
    for name, value in fields.items():
        header[name] = value
    return header.binaryblock + image.to_bytes()[348:]


def mgh_without_orientation():
    content = nib.MGHImage(DATA, AFFINE).to_bytes()
    return content[:28] + bytes(2) + content[30:]


def with_a_changed_byte(content):
    return content[:5000] + bytes([content[5000] ^ 1]) + content[5001:]


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.nii.gz", b"", "not a NIfTI"),
        ("a.nii.gz", b"participant_id,t1\n" * 50, "not a NIfTI"),
        ("a.jpg", b"\xff\xd8\xff", "not a NIfTI"),
        ("a.mgz", b"text" * 100, "damaged"),
        ("a.mgh", b"text" * 100, "damaged"),
        ("a.mgh", mgh_without_orientation(), "left and right are unknown"),
        ("a.nii", nifti()[:9000], "truncated"),
        ("a.nii.gz", gzip.compress(nifti())[:5000], "truncated"),
        ("a.nii.gz", with_a_changed_byte(gzip.compress(nifti(), 0)), "damaged"),
        ("a.nii", nifti(DATA[:, :, :3]), "not one 3D volume"),
        ("a.nii", nifti(np.stack([DATA, DATA], -1)), "not one 3D volume"),
        ("a.nii", nifti(DATA * 0), "blank"),
        ("a.nii", nifti(DATA.astype(np.complex64)), "not intensities"),
        ("a.nii", nifti(sform_code=0, qform_code=0), "left and right are unknown"),
        ("a.nii", nifti(qform_code=1, pixdim=[-1, 2, 3, 4, 1, 1, 1, 1]), "disagree on left and right"),
        ("a.nii", nifti(srow_x=[0, 0, 0, 0]), "not valid"),
        ("a.nii", nifti(dim=[3, 9000, 9000, 9000, 1, 1, 1, 1]), "above the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_reason(tmp_path, name, content, reason):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ScanError, match=reason):
        read_scan(tmp_path / name)


@given(
    st.tuples(*[st.floats(-30, 30)] * 3),
    st.floats(-0.03, 0.03),
    st.permutations(range(3)),
    st.tuples(*[st.sampled_from([1, -1])] * 3),
    st.sampled_from(["<i2", ">i2", ">f4"]),
    st.booleans(),
)
def test_a_marker_keeps_its_place_and_value_however_the_image_is_stored(
    tmp_path, angles, shear, order, signs, dtype, has_qform
):
    linear = Rotation.from_euler("xyz", angles, degrees=True).as_matrix() @ [[2, shear, 0], [0, 3, 0], [0, 0, 4]]
    data = DATA / 7
    data[0, 0, 0] = np.nan if "f" in dtype else 0
    turned = nib.Nifti1Image(data, from_matvec(linear, [5, 6, 7])).as_reoriented(np.c_[order, signs])
    image = nib.Nifti1Image(
        turned.get_fdata()[..., None], turned.affine, nib.Nifti1Header(endianness=dtype[0]), dtype=dtype
    )
    image.set_qform(turned.affine if has_qform else None, update_affine=False)
    nib.save(image, path := tmp_path / "a b, [c] é.nii")
    scan = read_scan(path)
    assert apply_affine(scan.affine, np.argwhere(scan.data == scan.data.max())[0]) == pytest.approx(
        linear @ [2, 15, 7] + [5, 6, 7], abs=1e-3
    )
    assert (scan.data.max(), scan.data.min()) == pytest.approx((1000 / 7, 0), abs=0.01)


@pytest.mark.parametrize(
    ("name", "kind", "axes"),
    [
        ("OAS1_9001_MR1_mpr_n4_anon_sbj_111.hdr", nib.AnalyzeImage, "ASL"),
        ("OAS1_9001_MR1_mpr-2_anon.img", nib.AnalyzeImage, "ASL"),
        ("OAS1_9001_MR1_mpr_n3_anon_111_t88_gfc.hdr", nib.AnalyzeImage, "LAS"),
        ("OAS2_9001_MR1/RAW/mpr-1.nifti.hdr", nib.Nifti1Pair, "ASL"),
    ],
)
def test_oasis_files_get_their_documented_axes(tmp_path, name, kind, axes):
    stored = nib.Nifti1Image(DATA, AFFINE).as_reoriented(ornt_transform(axcodes2ornt("RAS"), axcodes2ornt(axes)))
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    claimed = np.diag([*stored.header.get_zooms(), 1])
    kind(np.asarray(stored.dataobj)[..., None], claimed, kind.header_class(endianness=">"), dtype=np.int16).to_filename(
        tmp_path / name
    )
    scan = read_scan(tmp_path / name)
    assert np.array_equal(scan.data, DATA) and np.array_equal(scan.affine[:3, :3], AFFINE[:3, :3])


def test_other_analyze_files_need_spms_matrix(tmp_path):
    nib.Spm2AnalyzeImage(DATA, AFFINE).to_filename(tmp_path / "scan.hdr")
    assert read_scan(tmp_path / "scan.hdr").sample(np.array([MARKER_MM], dtype=float)) == 1000
    (tmp_path / "scan.mat").write_bytes(b"")
    with pytest.raises(ScanError, match=r"scan.hdr states no orientation"):
        read_scan(tmp_path / "scan.hdr")


@pytest.mark.parametrize(("reader", "name"), [("nibabel.load", "scan.nii"), ("pydicom.dcmread", "")])
def test_a_fault_of_the_network_is_not_taken_for_a_damaged_scan(tmp_path, monkeypatch, reader, name):
    nib.save(nib.Nifti1Image(DATA, AFFINE), tmp_path / "scan.nii")
    monkeypatch.setattr(reader, Mock(side_effect=OSError(errno.ESTALE, "Stale file handle")))
    with pytest.raises(OSError, match=r"Stale file handle.*scan\.nii"):
        read_scan(tmp_path / name)
