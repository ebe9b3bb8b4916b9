import os
import subprocess
import sys

import pytest
import torch
import yaml

from hfcn.pipeline.cli.main import COMMANDS, main
from hfcn.pipeline.cli.train import parse
from hfcn.pipeline.methods.registry import presets
from hfcn.pipeline.methods.settings import TrainSettings
from hfcn.pipeline.methods.trainers import new_trainer
from tests.support import hfcn

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def settings(*arguments):
    values = parse(list(map(str, arguments)))
    return TrainSettings(**{key: values[key] for key in values.keys() - {"study", "name", "tracking_uri"}})


def test_the_default_is_whfcn_on_the_papers_landmarks_with_heat_maps_unless_on_a_laptop():
    model = settings().model
    assert (settings().method, model.patches, model.spacing_mm, model.region_size) == ("whfcn", 120, 25, 5)
    assert model.heat_maps and not settings("--config", "cpu").model.heat_maps


@pytest.mark.parametrize("method", ["whfcn", "nhfcn"])
def test_each_method_is_the_papers_recipe(method):
    recipe = settings("--config", method)
    model, data = recipe.model, recipe.data
    assert (model.lr, model.width, model.dropout, model.pruning.patches, model.pruning.regions) == (
        1e-3,
        1,
        0.5,
        20,
        10,
    )
    assert (model.stages.initial.epochs, data.batch_size, data.shift, recipe.classes) == (100, 5, 2, "NC,AD")


@pytest.mark.parametrize("preset", presets())
def test_every_preset_builds(preset):
    chosen = settings("--config", preset)
    assert chosen.new_method().classes == 2
    assert TrainSettings(**chosen.to_dict()) == chosen


def test_later_configs_win_and_options_win_over_all(tmp_path):
    (tmp_path / "mine.yaml").write_text(
        "classes: [a, b]\nmodel: {lr: 3e-4, width: 0.5, stages: {patch: {lr: 0.1}}}\nseed: 1"
    )
    chosen = settings("--seed=7", "--config", "cpu", f"--config={tmp_path}/mine.yaml", "--data.batch_size", 4)
    assert (chosen.seed, chosen.classes, chosen.model.lr, chosen.model.width) == (7, "a,b", 3e-4, 0.5)
    assert (chosen.model.stages.patch.epochs, chosen.model.stages.patch.lr, chosen.data.batch_size) == (10, 0.1, 4)


def test_trainer_options_reach_each_stage_with_new_callbacks():
    chosen = settings(
        "--trainer.max_epochs=3", "--trainer.callbacks+=EarlyStopping", "--trainer.callbacks.monitor=val_loss"
    )
    first, second = (new_trainer(chosen.trainer, epochs=10, callbacks=[]) for _ in range(2))
    assert first.max_epochs == 3 and first.early_stopping_callback.monitor == "val_loss"
    assert first.early_stopping_callback is not second.early_stopping_callback


def test_the_printed_config_can_be_fed_back(tmp_path):
    printed = hfcn("train", "--print_config", "--config", "cpu", "--model.lr", 0.5).stdout
    assert yaml.safe_load(printed)["model"]["lr"] == 0.5
    (tmp_path / "printed.yaml").write_text(printed)
    assert settings("--config", tmp_path / "printed.yaml") == settings("--config", "cpu", "--model.lr", 0.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("trian", 'Did you mean "train"'),
        ("train --config nhfnc", "nhfcn, roi, sae, slurm, smoke"),
        ("train --method svm", "Choose from: dmil, hfcn-plus, lbm"),
        ("train --model.learning_rate 1", "--model.lr"),
        ("train --trainer.max_epoch 1", 'Did you mean "--trainer.max_epochs"'),
        ("train --fold 5", 'Did you mean "--folds"'),
        ("train --folds five", "folds"),
        ("train --search.trials 10 --search.sampler tpe", "first 10 trials at random"),
        ("train --classes Demented,Nondemented", "put Demented after Nondemented"),
        ("train --folds 1", "at least 2"),
        ("train --folds 50", "between 2 and 20"),
        ("train --folds 2 --split holdout", "not both"),
        ("train --split adni", 'no split "adni"'),
        ("train --classes NC,MCI", "Choose from: AD, NC"),
        ("train --target group", "diagnosis, age, sex"),
        ("train --data.batch_size 1", "at least 2"),
        ("train --model.stages.joint.epochs -1", "at least 0"),
        ("train --trainer.precision 8", "precision"),
        ("train --trainer.accelerator cpu --trainer.devices 9", "9 devices take 18 training people"),
        ("train --trainer.limit_train_batches 0", "never trained"),
        ("train --classes AD,NC", "put AD after NC"),
        ("train --model.patch_size 46", "between 15 and 45"),
        ("train --init_from nowhere", "no run of that name"),
        ("train --init_from a --locations_from b", "not both"),
        ("train --folds 2", "takes 5 training people in each of NC and AD"),
        ("train --name ../up", "--name"),
        ("preprocess none.csv", "cannot read none.csv"),
        ("preprocess none.csv --registration.engine flirt", "ants"),
        ("preprocess none.csv --jobs 0", "at least 1"),
        ("evaluate none --out none", "not a run"),
    ],
)
def test_a_mistake_is_refused_before_any_work_with_the_way_out(study_copy_of_tables, capsys, arguments, message):
    assert main([*arguments.split(), "--study", str(study_copy_of_tables)]) == 2
    assert message in capsys.readouterr().err
    assert not (study_copy_of_tables / "runs").exists()


@pytest.fixture
def study_copy_of_tables(simulated_study, tmp_path):
    for name in ("dataset_description.json", "cohort.tsv", "scans.tsv", "duplicates.tsv"):
        (tmp_path / name).write_bytes((simulated_study / name).read_bytes())
    return tmp_path


def test_a_wrong_key_in_a_config_is_named_with_its_file(tmp_path, capsys):
    (tmp_path / "mine.yaml").write_text("model: {widht: 1}")
    assert main(["train", "--config", str(tmp_path / "mine.yaml")]) == 2
    assert 'mine.yaml. Did you mean "--model.width"' in capsys.readouterr().err


@pytest.mark.parametrize(
    "text", ["trainer:", "model: {lr: }", "model: {pruning: }", "name: 2024", "- seed", "seed: [", "classes:"]
)
def test_a_malformed_config_is_a_wrong_call(tmp_path, study_copy_of_tables, text):
    (tmp_path / "mine.yaml").write_text(text)
    assert main(["train", "--config", str(tmp_path / "mine.yaml"), "--study", str(study_copy_of_tables)]) == 2


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_missing_gpu_is_refused(study_copy_of_tables, capsys):
    assert main(["train", "--trainer.accelerator", "gpu", "--study", str(study_copy_of_tables)]) == 2
    assert "finds no CUDA GPU" in capsys.readouterr().err


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"usage: hfcn {command}" in capsys.readouterr().out


def test_help_and_the_preprocessing_coordinator_load_no_heavy_library():
    script = "import sys, hfcn.pipeline.cli.main, hfcn.pipeline.workflows.preprocess; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "ants", "mlflow"} & set(loaded)


def test_a_terminal_without_a_character_does_not_stop_a_command(tmp_path):
    (table := tmp_path / "cohort.csv").write_text("participant_id,t1,diagnosis,age\na,a.nii,NC,70\nb,b.nii,NC,80\n")
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert "75.0 \\xb1 7.1" in hfcn("cohort", table, "--study", tmp_path / "study", env=ascii_only).stdout
