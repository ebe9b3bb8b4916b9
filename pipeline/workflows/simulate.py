"""`hfcn simulate`: a cohort whose atrophy is known."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path

import pandas as pd

from hfcn.pipeline.errors import InputError, require_range
from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.io.files import exclusive, read_json, write_json
from hfcn.pipeline.io.tables import write_table
from hfcn.pipeline.preprocess.outcome import stored_outcome
from hfcn.pipeline.simulation.examinations import Examination, is_missing
from hfcn.pipeline.simulation.settings import Simulation
from hfcn.pipeline.study.layout import Study
from hfcn.pipeline.workflows.scans_table import write_scans

MAX_SUBJECTS = 99_999


def simulate(
    out: Path | str,
    *,
    subjects: int = 24,
    seed: int = 0,
    classes: str = "NC,AD",
    places: Sequence[str] = (),
    preprocessed: bool = False,
    voxel_mm: float = 1.5,
    mmse_missing: float = 0.0,
    pet: bool = False,
    pet_missing: float = 0.0,
    pet_frames: int = 1,
    jobs: int | None = None,
) -> Path:
    """Make a cohort of simulated heads. The same call continues an interrupted one.

    Args:
        out: A new or empty folder.
        subjects: The number of people.
        seed: Another seed gives other people.
        classes: Given to people in turn: any of NC, sMCI, pMCI and AD.
        places: Where patients lose tissue, each as x,y,z in template millimetres or as an AAL name. By default their
            hippocampi shrink and their ventricles grow.
        preprocessed: Write a ready study from the known deformations, in place of raw heads and `cohort.csv`.
        voxel_mm: The raw heads' resolution.
        mmse_missing: The share of people without an MMSE, from 0 to 1.
        pet: Also make an FDG-PET of each person, whose true regional uptake is in `truth/`.
        pet_missing: The share of people without a PET, from 0 to 1.
        pet_frames: The frames of each PET, between which the head moves.
        jobs: People to make at once; one a core if memory allows.

    Returns:
        The cohort table, or the study.
    """
    executor = Executor(jobs=jobs)
    require_range("--subjects", subjects, 1, MAX_SUBJECTS)
    simulation = Simulation.parse(seed, voxel_mm, classes, places)
    simulation = replace(simulation, mmse_missing=mmse_missing, pet=pet, pet_missing=pet_missing, pet_frames=pet_frames)
    out = Path(out).expanduser().resolve()
    _claim(out, {"subjects": subjects, "preprocessed": preprocessed, **asdict(simulation)})
    study = Study.open_or_create(out) if preprocessed else None
    table = study.cohort if study else out / "cohort.csv"
    with exclusive(out):
        if not table.exists():
            ids = [f"sim{seed}n{number:05}" for number in range(subjects)]
            cohort = _make_people(out, study, ids, simulation, executor)
            if study:
                outcomes = {(person, ""): stored_outcome(study.scan_files(person, "")) for person in ids}
                write_scans(study, cohort, {key: outcome for key, outcome in outcomes.items() if outcome}, {})
            write_table(table, cohort)
    return out if study else table


def _claim(out: Path, settings: dict[str, object]) -> None:
    marker = out / "simulation.json"
    if not marker.exists() and not out.is_file() and not any(out.glob("[!.]*")):
        write_json(marker, settings)
    if not marker.exists() or read_json(marker) != settings:
        raise InputError(f"{out} holds other files, or another simulation. Give a new or empty folder.")


def _make_people(
    out: Path, study: Study | None, ids: list[str], simulation: Simulation, executor: Executor
) -> pd.DataFrame:
    truths = {person: out / "truth" / f"{person}.json" for person in ids}
    pets = {
        person: f"{'sourcedata/' if study else ''}{person}_pet.nii.gz"
        for number, person in enumerate(ids)
        if simulation.pet and not is_missing(Examination.PET, simulation.pet_missing, simulation.seed, number)
    }
    tasks = {
        person: (
            simulation,
            number,
            study.scan_files(person, "") if study else out / f"{person}.nii.gz",
            out / pets[person] if person in pets else None,
        )
        for number, person in enumerate(ids)
        if not truths[person].exists()
    }
    with closing(executor.run("Simulating", "hfcn.pipeline.simulation.person:simulate_person", tasks)) as results:
        for person, row in results:
            if isinstance(row, Exception):
                raise row
            write_json(truths[person], row)
    cohort = pd.DataFrame(
        {"participant_id": person, "session_id": "", "t1": "" if study else f"{person}.nii.gz", **read_json(truth)}
        for person, truth in truths.items()
    ).drop(columns="pet_truth", errors="ignore")
    return cohort.assign(pet=[pets.get(person, "") for person in ids]) if simulation.pet else cohort
