"""Features from scans: against manual label maps, against simulated PET, and what they cost."""

import time
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import ndimage

from hfcn.pipeline.cohort.table import read_cohort_table
from hfcn.pipeline.execution.machine import default_jobs
from hfcn.pipeline.execution.pool import side_by_side
from hfcn.pipeline.features.atlas import aal
from hfcn.pipeline.features.recipe import FeatureRecipe
from hfcn.pipeline.features.scan import measure_scan
from hfcn.pipeline.features.store import read_modality
from hfcn.pipeline.features.tissue import GREY
from hfcn.pipeline.io.files import read_json
from hfcn.pipeline.io.images import read_affine, read_volume, write_volume
from hfcn.pipeline.io.scans import read_scan
from hfcn.pipeline.io.volume import Volume
from hfcn.pipeline.simulation.pet import movement, random_movements, scanned
from hfcn.pipeline.study.layout import Study
from hfcn.pipeline.study.scan_files import ScanFiles
from hfcn.pipeline.workflows.preprocess import preprocess
from hfcn.pipeline.workflows.scan_features import measure_scans
from hfcn.pipeline.workflows.simulate import simulate

TUNED_ON = {"1000", "1116"}
HIPPOCAMPI = {"Hippocampus_L": 48, "Hippocampus_R": 47}


def report(data: Path, scratch: Path, jobs: int | None = None) -> None:
    jobs = jobs or default_jobs()
    _report_simulated_pet(scratch / "simulated", jobs)
    if not data.exists():
        print(f"  Nothing else is measured: there are no real scans in {data}.")
        return
    folder = data / "labelled-brains"
    study = preprocess(folder / "cohort.csv", scratch / "brains", jobs=jobs).study
    _report_labelled_brains(study, read_cohort_table(folder / "cohort.csv"), folder, jobs)


def _report_simulated_pet(folder: Path, jobs: int) -> None:
    print("\nSUVR of 4 simulated people with 6 moving frames: absolute error in percent, over regions", flush=True)
    options = {"subjects": 4, "seed": 2, "pet": True, "pet_frames": 6, "jobs": jobs}
    studies = {
        "true warp": Study.open(simulate(folder / "ready", preprocessed=True, **options)),
        "raw heads": preprocess(simulate(folder / "raw", voxel_mm=1, **options), folder / "study", jobs=jobs).study,
    }
    for title, study in studies.items():
        failed = measure_scans(study, jobs=jobs).failed
        suvr = read_modality(study, "pet").droplevel(1).rename(columns=lambda name: name.removesuffix(" suvr"))
        truths = {person: read_json(folder / f"ready/truth/{person}.json")["pet_truth"] for person in suvr.index}
        for kind in ("suvr", "uptake"):
            truth = pd.DataFrame({person: truths[person][kind] for person in truths}).T
            errors = 100 * (suvr / truth - 1).abs().stack()
            print(
                f"  {title}, against the true {kind:<8}median {errors.median():.1f}  most {errors.max():.1f}  "
                f"within 3%: {sum(errors < 3)} of {len(errors)}  failed scans: {len(failed)}",
                flush=True,
            )


def _report_labelled_brains(study: Study, brains: pd.DataFrame, folder: Path, jobs: int) -> None:
    recipe, tasks = FeatureRecipe(study.template, aal()), {}
    for scan in brains.itertuples():
        files = study.scan_files(scan.participant_id, scan.session_id)
        tasks[scan.labels.partition("_")[0]] = (files, recipe, folder / scan.labels, folder / "label-names.csv")
    results = dict(side_by_side("benchmarks.features:measure_brain", tasks, jobs))
    for result in results.values():
        if isinstance(result, Exception):
            raise result
    table = pd.DataFrame(results).T.loc[list(tasks)]
    print(f"\nLabelled brains\n{table.round(3).to_string()}")
    print(f"  Dice: all {table['dice'].mean():.3f}  not tuned on {table['dice'].drop(list(TUNED_ON)).mean():.3f}")
    people = table[~brains["participant_id"].duplicated().to_numpy()]
    ours, manual = (people[[f"{name} {kind}" for name in HIPPOCAMPI]].to_numpy() for kind in ("mm3", "manual"))
    for title, scale in (("in mm3", 1), ("over intracranial volume", people["intracranial_ml"].to_numpy())):
        correlation = np.corrcoef(ours.sum(1) / scale, manual.sum(1) / scale)[0, 1]
        print(f"  Both hippocampi of {len(people)} people, {title}: r = {correlation:.2f}")
    print(f"  They are {ours.sum() / manual.sum():.2f} times the manual volume")
    print(f"  CPU seconds a scan: T1 {table['t1_seconds'].mean():.1f}  PET {table['pet_seconds'].mean():.1f}")

    tables = [pd.read_csv(files.regions, sep="\t") for files, *_ in tasks.values()]
    for measure in ("volume", "solidity"):
        differences: dict[bool, list[pd.Series]] = {True: [], False: []}
        for (person, one), (other, two) in combinations(zip(brains["participant_id"], tables, strict=True), 2):
            differences[person == other].append(200 * abs(one[measure] - two[measure]) / (one[measure] + two[measure]))
        rescan, others = pd.concat(differences[True]), pd.concat(differences[False])
        print(
            f"  Regional {measure}, percent apart: rescan median {rescan.median():.1f}, most {rescan.max():.1f}; "
            f"different people median {others.median():.1f}"
        )


def measure_brain(files: ScanFiles, recipe: FeatureRecipe, label_map: Path, label_names: Path) -> dict[str, float]:
    """Measure one brain, and a PET made from its manual labels, which owes nothing to the segmentation."""
    manual, names = read_scan(label_map), pd.read_csv(label_names)
    grey, white = (np.isin(manual.data, names["Label Number"][names["Class"] == kind]) for kind in ("GM", "WM"))
    pet = files.folder.with_name("pet.nii.gz")
    _write_pet(pet, manual.with_data(grey + 0.25 * white))

    start = time.process_time()
    mri = measure_scan(files, recipe)["mri"]
    middle = time.process_time()
    record = measure_scan(files, recipe, pet)["pet"]
    row = {"t1_seconds": middle - start, "pet_seconds": time.process_time() - middle}
    if record.reason:
        raise RuntimeError(record.reason)

    tissue = read_volume(files.tissue)
    to_aligned = np.linalg.inv(read_affine(files.affine))
    found = tissue.with_data(tissue.data == GREY).resample(manual.grid, to_aligned).data > 0.5
    row["dice"] = 2 * np.sum(found & grey) / (found.sum() + grey.sum())
    volumes = pd.read_csv(files.regions, sep="\t", index_col="name")["grey_mm3"]
    for name, label in HIPPOCAMPI.items():
        row |= {f"{name} mm3": volumes[name], f"{name} manual": 1000 * manual.with_data(manual.data == label).volume_ml}
    gate = {name: record.figures[name] for name in ("misfit_mm", "grey_to_white")}
    return row | gate | {"intracranial_ml": mri.figures["intracranial_ml"]}


def _write_pet(path: Path, uptake: Volume) -> None:
    random = np.random.default_rng(0)
    blurred = uptake.with_data(ndimage.gaussian_filter(uptake.data, 6 / 2.355 / uptake.grid.spacing_mm))
    centred = movement(-blurred.centre_mm(), [0, 0, 0])
    write_volume(path, scanned(blurred, [moved @ centred for moved in random_movements(6, random)], random))
