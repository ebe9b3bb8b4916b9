import os

import nibabel as nib
import pytest
from hypothesis import HealthCheck, settings

from benchmarks.tiny_cohort import write_tiny_cohort
from hfcn.pipeline.execution.pool import ONE_THREAD
from hfcn.pipeline.io.template import colin27
from tests.support import LANDMARKS, NO_WARP, PLACE_MM, REAL_DATA, SLAB, TINY, copy_study, edit_tsv, hfcn, read_tsv

os.environ.update({name: value for name, value in ONE_THREAD.items() if name.startswith(("ITK", "ANTS"))})
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.update(ONE_THREAD)
os.environ.pop("MLFLOW_TRACKING_URI", None)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--manual", action="store_true", help="Run every command of the manual, not only the quick ones.")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep the tests that share a study, or else a file, in one process, so that each fixture is made once."""
    for item in items:
        shared = next((name for name in ("focal_study", "simulated_study") if name in item.fixturenames), None)
        item.add_marker(pytest.mark.xdist_group(shared or item.path.stem))


@pytest.fixture(scope="session")
def real_data():
    if not REAL_DATA.exists():
        pytest.skip("needs real scans: see CONTRIBUTING.md")
    return REAL_DATA


@pytest.fixture(scope="session")
def simulated_study(tmp_path_factory):
    """Twenty preprocessed people. Tests may add runs to it, but change nothing else."""
    study = tmp_path_factory.mktemp("simulated") / "my study, [1] 50% é"
    hfcn("simulate", study, "--subjects", 20, "--preprocessed", "true")
    return study


@pytest.fixture(scope="session")
def holdout_run(simulated_study):
    hfcn("train", "--study", simulated_study, "--name", "holdout", *TINY)
    return simulated_study / "runs/holdout"


@pytest.fixture
def study_copy(simulated_study, tmp_path):
    return copy_study(simulated_study, tmp_path / "copy")


@pytest.fixture(scope="session")
def focal_study(tmp_path_factory):
    """Fourteen people each of NC and AD and seven each of sMCI and pMCI, who differ at one place, from two sites."""
    study, place = tmp_path_factory.mktemp("focal") / "study", ",".join(map(str, PLACE_MM))
    classes = "NC,AD,NC,AD,sMCI,pMCI"
    hfcn("simulate", study, "--subjects", 42, "--preprocessed", "true", "--classes", classes, "--place", place)
    sites = {"AD": "<script>alert(1)</script>"}
    edit_tsv(study / "cohort.tsv", lambda table: table.assign(site=table["diagnosis"].map(sites).fillna("north")))
    return study


@pytest.fixture(scope="session")
def landmark_run(focal_study):
    hfcn("train", "--study", focal_study, "--name", "landmarks", *LANDMARKS)
    return focal_study / "runs/landmarks"


@pytest.fixture(scope="session")
def slabs(simulated_study, tmp_path_factory):
    """Slabs through the ventricles, stored from right to left, and the study made of them."""
    folder = tmp_path_factory.mktemp("slabs")
    people = read_tsv(simulated_study / "cohort.tsv").merge(read_tsv(simulated_study / "scans.tsv"))
    sources = {"template": colin27().path, **dict(zip(people["participant_id"], people["image"], strict=True))}
    for name, path in sources.items():
        nib.save(nib.load(simulated_study / path).slicer[SLAB].slicer[::-1], folder / f"{name}.nii")
    people.assign(t1=people["participant_id"] + ".nii")[["participant_id", "t1", "diagnosis"]].to_csv(
        folder / "cohort.csv", index=False
    )
    hfcn("preprocess", folder, "--study", folder / "study", "--template", folder / "template.nii", *NO_WARP)
    return folder


@pytest.fixture(scope="module")
def tiny_study(tmp_path_factory, request):
    """Small blocks of brain, on which `MINUTE` takes a second."""
    folder = tmp_path_factory.mktemp("tiny")
    people = getattr(request.module, "PEOPLE", 25)
    hfcn("preprocess", *write_tiny_cohort(folder / "raw", people), "--study", folder / "study", "--jobs", 1)
    return folder / "study"
