"""Write files as ADNI and scanners lay them out. All ids are invented."""

import datetime
import io

import numpy as np
import pandas as pd
from PIL import Image
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.encaps import encapsulate
from pydicom.uid import ExplicitVRLittleEndian, JPEG2000Lossless, MRImageStorage, RLELossless, generate_uid

BASELINE = datetime.date(2007, 3, 14)
SCALED = "MPR__GradWarp__B1_Correction__N3__Scaled"


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root / names[0]


def write_csv(path, rows, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(rows, dtype=object).to_csv(
        path, index=False, **{"sep": "\t" if path.suffix == ".tsv" else ",", **options}
    )
    return path


def day(month):
    return BASELINE + datetime.timedelta(days=round(month * 30.4375))


def ptid(rid):
    return f"999_S_{rid:04}"


def adni_image(root, rid, month=-0.7, description=SCALED, *, image=None, series=None, old=False, kind="MR"):
    """Make an empty NIfTI file in its place. By default it is a screening scan, three weeks before baseline."""
    image, series = image or 100_000 + rid, series or 10_000 + rid
    leaf = f"S{series}" if old else f"I{image}"
    name = f"ADNI_{ptid(rid)}_{kind}_{description}_Br_20081001120000000_S{series}_I{image}.nii"
    return touch(root, f"ADNI/{ptid(rid)}/{description}/{day(month)}_09_30_00.0/{leaf}/{name}")


def visit_code(month):
    return "bl" if month == 0 else f"m{round(month / 6) * 6:02}"


def adnimerge_rows(rid, history, entry=None, **columns):
    """`history` has the diagnosis at each month, in ADNIMERGE's words."""
    entry = entry or {"MCI": "LMCI", "Dementia": "AD"}.get(history[0], history[0])
    return [
        {"RID": rid, "PTID": ptid(rid), "VISCODE": visit_code(month), "EXAMDATE": day(month), "DX_bl": entry}
        | {"AGE": 70.5, "PTGENDER": "Female", "PTEDUCAT": 16, "MMSE": 28 - round(month / 12), "DX": state, **columns}
        for month, state in history.items()
    ]


def write_series(folder, volume, description="MPRAGE", *, number=5, axis=0, compression=None, **tags):
    """Write a volume as one DICOM file for each slice along `axis`, in a shuffled order. Give the files by slice."""
    folder.mkdir(parents=True, exist_ok=True)
    across, down = (other for other in range(3) if other != axis)
    to_lps, spacing, series = np.diag([-1, -1, 1, 1]) @ volume.affine, volume.grid.spacing_mm, generate_uid()
    names = np.random.default_rng(0).permutation(volume.data.shape[axis])
    for index, name in enumerate(names):
        pixels = np.ascontiguousarray(volume.data.take(index, axis).T.astype(np.uint16))
        image = Dataset()
        image.file_meta = FileMetaDataset()
        image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        image.SOPClassUID, image.SOPInstanceUID = MRImageStorage, generate_uid()
        image.set_pixel_data(pixels, "MONOCHROME2", 16)
        directions = [to_lps[:3, each] / spacing[each] for each in (across, down)]
        image.update(
            {
                "Modality": "MR",
                "PatientName": "Invented^Name",
                "StudyInstanceUID": "1.2.3",
                "SeriesInstanceUID": series,
                "SeriesNumber": number,
                "SeriesDescription": description,
                "InstanceNumber": index + 1,
                "ImageType": ["ORIGINAL", "PRIMARY", "M"],
                "ImageOrientationPatient": np.concatenate(directions).round(7).tolist(),
                "ImagePositionPatient": (to_lps[:3, 3] + index * to_lps[:3, axis]).round(5).tolist(),
                "PixelSpacing": spacing[[down, across]].round(6).tolist(),
                "SliceThickness": round(spacing[axis], 6),
                **tags,
            }
        )
        if compression == "RLE":
            image.compress(RLELossless)
        elif compression == "JPEG 2000":
            Image.fromarray(pixels).save(stream := io.BytesIO(), "JPEG2000", no_jp2=True)
            image.PixelData, image.file_meta.TransferSyntaxUID = encapsulate([stream.getvalue()]), JPEG2000Lossless
        image.save_as(folder / f"{number}-{name}.dcm", enforce_file_format=True)
    return [folder / f"{number}-{name}.dcm" for name in names]
