import nibabel as nib
import numpy as np

from hfcn.pipeline.methods.interface import records_of
from hfcn.pipeline.methods.prepared import load_prepared
from hfcn.pipeline.study.layout import Study

THALAMUS, CEREBELLUM = (100, 107, 79), (115, 60, 35)


def first_record(folder):
    study = Study.open(folder)
    return records_of(study, study.read_cohort())[0]


def test_the_cerebellum_is_stored_but_never_reaches_the_network(study_copy):
    record = first_record(study_copy)
    prepared = load_prepared(record)["image"]
    assert nib.load(record.files.image).dataobj[CEREBELLUM] > 0 == prepared[CEREBELLUM]
    assert 0.6 < prepared[THALAMUS] < 1.1
    assert isinstance(prepared, np.memmap)


def test_a_changed_image_is_prepared_anew(study_copy):
    record = first_record(study_copy)
    assert load_prepared(record)["image"][THALAMUS] > 0
    image = nib.load(record.files.image)
    data = image.get_fdata(dtype=np.float32)
    data[THALAMUS] = 0
    nib.save(nib.Nifti1Image(data, image.affine), record.files.image)
    assert load_prepared(record)["image"][THALAMUS] == 0
    assert len(list(record.cache.glob("patches-*-0.npy"))) == 1
