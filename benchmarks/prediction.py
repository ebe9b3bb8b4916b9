"""What `predict` adds to preprocessing, the pruned network's answer, and memory against the number of scans."""

from pathlib import Path
from statistics import median

import nibabel as nib
import pandas as pd

from benchmarks.alone import run_alone
from benchmarks.timing import command_cost, seconds_of
from hfcn.pipeline.api import Registration, TrainSettings, load_model, predict, preprocess, simulate, train
from hfcn.pipeline.execution.allocator import keep_freed_memory
from hfcn.pipeline.study.layout import Study

ONE_STEP = {"max_epochs": 1, "limit_train_batches": 1}
"""Time does not depend on what the weights hold."""


def report(data: Path, scratch: Path) -> None:
    study = Study.open(simulate(scratch / "study", subjects=8, preprocessed=True))
    head = data / "head-1mm.nii.gz"
    if not head.exists():
        head = simulate(scratch / "raw", subjects=1, seed=1, voxel_mm=1).parent / "sim1n00000.nii.gz"
    places = pd.DataFrame([(x, y, 15) for x in (-40, -15, 15, 40) for y in range(-65, 36, 25)], columns=list("xyz"))
    places.to_csv(scratch / "places.csv", index=False)
    model = {"pruning": {"regions": 20}}  # All 20 patches stay: the most that pruning leaves.
    batches = {"batch_size": 2, "statistics_people": 2}
    settings = TrainSettings(locations_from=str(scratch / "places.csv"), model=model, data=batches, trainer=ONE_STEP)
    one_head(train(study.root, settings).model, head, scratch)
    many_scans(study, scratch)


def one_head(model: Path, head: Path, scratch: Path) -> None:
    pd.DataFrame({"participant_id": ["head"], "t1": [head]}).to_csv(table := scratch / "head.csv", index=False)
    alone = command_cost("preprocess", table, "--study", scratch / "alone")
    whole = command_cost("predict", model, table, "--out", scratch / "out")
    print(f"\nPredict, full width with heat\n  preprocess {alone}; predict {whole}")
    seconds, _ = run_alone(_answers, model, head, scratch / "case")
    print(
        f"  Loaded and preprocessed: first answer {seconds[0]:.2f} s, then a median of {median(seconds[1:]):.2f} s",
        flush=True,
    )


def many_scans(study: Study, scratch: Path) -> None:
    """Aligned slabs without a warp are quick to preprocess, which is done in other processes in any case."""
    people = study.read_cohort().merge(study.read_scans())
    for name, path in {"template": study.template.path, **dict(people[["participant_id", "image"]].to_numpy())}.items():
        nib.save(nib.load(study.root / path).slicer[:, :, 70:102], scratch / f"{name}.nii")
    people = people[["participant_id", "diagnosis"]].assign(t1=people["participant_id"] + ".nii")
    people.to_csv(table := scratch / "slabs.csv", index=False)
    preprocess(
        table, scratch / "slabs", template=scratch / "template.nii", aligned=True, registration=Registration("none")
    )
    run = train(scratch / "slabs", TrainSettings("nhfcn", model={"width": 0.25, "heat_maps": False}, trainer=ONE_STEP))
    for count in (10, 100):
        copies = people.sample(count, replace=True, random_state=0).assign(participant_id=range(count), diagnosis="")
        copies.to_csv(table, index=False)
        _, gigabytes = run_alone(_predict, run.model, table, scratch / f"out-{count}")
        print(f"  {count} scans: peak {gigabytes:.2f} GB", flush=True)


def _answers(folder: Path, head: Path, scratch: Path) -> list[float]:
    keep_freed_memory()
    model = load_model(folder)
    case = model.prepare(head, scratch)
    return seconds_of(lambda: model.score(case), 6)


def _predict(model: Path, table: Path, out: Path) -> None:
    keep_freed_memory()
    predict(model, [table], out)
