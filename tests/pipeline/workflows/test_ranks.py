import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from hfcn.lightning_modules.patch_data import global_batch_size
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.execution.local import LocalWorkers, Ranks
from hfcn.pipeline.execution.settings import Slurm
from hfcn.pipeline.methods.devices import for_a_job, ranks_for
from hfcn.pipeline.methods.settings import TrainSettings
from hfcn.pipeline.tracking.journal import Journal
from tests.callbacks import IMPORTABLE, option
from tests.support import MINUTE, hfcn, read_tsv

PEOPLE = 41
STAGES = ("initial", "patch", "region", "subject", "joint", "heat")
TWO_RANKS = [*MINUTE, "--trainer.devices", 2, "--trainer.max_epochs", 12, "--data.frozen_views", 2]


@pytest.fixture(scope="module")
def study(tiny_study):
    """A split with odd numbers on every side: 15, 21 and 5. That is enough to choose epochs by."""
    sides = ["train"] * 15 + ["val"] * 21 + ["test"] * 5
    (tiny_study / "splits").mkdir(exist_ok=True)
    read_tsv(tiny_study / "cohort.tsv")[["participant_id"]].assign(fold=0, split=sides).to_csv(
        tiny_study / "splits/odd.tsv", sep="\t", index=False
    )
    return tiny_study


def train(study, name, *options, **more):
    command = ["train", "--study", study, "--name", name, "--split", "odd"]
    return hfcn(*command, *options, env=IMPORTABLE, **more)


@pytest.fixture(scope="module")
def witnessed(study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    assert "The batch size is 6, not 5" in train(study, "two", *TWO_RANKS, *option("Witness", folder=folder)).stderr
    return folder


def test_two_ranks_go_through_every_stage_with_equal_weights_and_score_everyone_once(study, witnessed):
    for stage in STAGES:
        first, second = (torch.load(witnessed / f"fold-0 {stage} {rank}.pt") for rank in (0, 1))
        torch.testing.assert_close(first, second, rtol=0, atol=0)
    run = study / "runs/two"
    predictions = read_tsv(run / "predictions.tsv")
    assert predictions["participant_id"].tolist() == [f"p{number:05}" for number in range(15, 41)]
    scores = predictions["p_AD"].astype(float).groupby(predictions["diagnosis"]).mean()
    assert scores["AD"] > scores["NC"] + 0.1
    assert "batches of 6" in (run / "report.html").read_text()


def test_two_ranks_take_the_steps_of_one_on_the_same_batches(study, tmp_path):
    """The weights hardly move, so all steps can be compared. The second, of 7 people, is shared unevenly."""
    options = [*MINUTE, "--model.pruning.enabled=false", "--model.heat_maps=false", "--data.batch_size=8"]
    options += ["--trainer.max_epochs=1", "--trainer.precision=32-true", "--model.lr=1e-12"]
    for ranks in (1, 2):
        (folder := tmp_path / str(ranks)).mkdir()
        train(study, f"step{ranks}", *options, "--trainer.devices", ranks, *option("Gradients", folder=folder))
    for step in ("step 0.pt", "step 1.pt"):
        one, two = (torch.load(tmp_path / ranks / step) for ranks in "12")
        assert all(gradient.any() for gradient in one.values())
        torch.testing.assert_close(two, one, rtol=1e-3, atol=1e-7)
    journals = (Journal(study / f"runs/step{ranks}/work/fold-0").read_new() for ranks in (1, 2))
    one, two = (next(event["metrics"] for event in events if "metrics" in event) for events in journals)
    assert two["train_loss"] == pytest.approx(one["train_loss"], rel=1e-5)


def test_validation_counts_each_person_once(study):
    """The journal's best validation loss is that of the scores which the first rank alone gives afterwards."""
    options = ["--config", "dmil", "--config", "cpu", "--model.spacing_mm=10", "--model.patches=3"]
    options += ["--model.class_weights=false", "--trainer.precision=32-true", "--trainer.devices=2"]
    train(study, "dmil", *options)
    val = read_tsv(study / "runs/dmil/predictions.tsv").query("split == 'val'")
    truth = torch.tensor([float(row[f"uncalibrated_{row['diagnosis']}"]) for row in val.to_dict("records")])
    events = Journal(study / "runs/dmil/work/fold-0").read_new()
    losses = [event["metrics"]["val_loss"] for event in events if "metrics" in event]
    assert len(val) == 21 and min(losses) == pytest.approx(float(-truth.log().mean()), abs=2e-5)


def test_a_rank_that_is_killed_fails_the_fold_and_the_run_then_continues(study, witnessed, tmp_path):
    (plan := tmp_path / "plan").write_text("memory")
    options = [*TWO_RANKS, *option("Fault", plan=plan)]
    assert "perhaps for lack of memory" in train(study, "lost", *options, status=1).stderr
    plan.write_text("")
    assert "initial" not in train(study, "lost", *options).stderr
    assert (study / "runs/lost/predictions.tsv").read_text() == (study / "runs/two/predictions.tsv").read_text()


def test_folds_and_trials_side_by_side_give_the_results_of_one_worker(tiny_study):
    options = ["--study", tiny_study, *MINUTE, "--folds", 2, "--search.trials", 2, "--search.folds", 2]
    options += ["--model.pruning.enabled=false", "--model.heat_maps=false", "--trainer.max_epochs=2"]
    for jobs in (1, 2):
        hfcn("train", *options, "--name", f"jobs{jobs}", "--jobs", jobs, env=IMPORTABLE | {"OMP_NUM_THREADS": "1"})
    for table in ("search.tsv", "predictions.tsv"):
        assert (tiny_study / "runs/jobs1" / table).read_text() == (tiny_study / "runs/jobs2" / table).read_text()


def test_each_worker_sees_only_its_own_gpus(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5,6,7")
    workers = LocalWorkers(tmp_path, Ranks(devices=2, on_gpu=True), most=2)
    assert [workers._environment(slot)["CUDA_VISIBLE_DEVICES"] for slot in (0, 1)] == ["3,5", "6,7"]


@given(st.integers(2, 40), st.integers(1, 16), st.booleans())
def test_the_batch_is_the_smallest_that_the_ranks_can_share(size, ranks, on_gpu):
    fitting = (n for n in range(size, 100) if n % ranks == 0 and (on_gpu or n // ranks >= 2))
    assert global_batch_size(size, ranks, on_gpu) == next(fitting)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
@pytest.mark.parametrize(
    ("trainer", "message"),
    [
        ({"accelerator": "gpu"}, "finds no CUDA GPU"),
        ({"devices": 4}, "add --trainer.accelerator cpu"),
        ({"accelerator": "cpu", "num_nodes": 2}, "takes --config slurm"),
    ],
)
def test_devices_that_are_not_there_are_refused(trainer, message):
    with pytest.raises(InputError, match=message):
        ranks_for(TrainSettings(trainer=trainer), Executor())


def test_a_slurm_job_insists_on_its_gpus_and_an_svm_asks_for_none():
    settings, executor = TrainSettings(trainer={"devices": 4}), Executor(slurm=Slurm())
    assert (ranks := ranks_for(settings, executor)) == Ranks(4, 1, on_gpu=True)
    assert for_a_job(settings, ranks).trainer["accelerator"] == "cuda"
    assert ranks_for(TrainSettings("vbm", trainer={"devices": 4}), executor) == Ranks()
