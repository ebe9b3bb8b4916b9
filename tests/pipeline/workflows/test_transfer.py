import json
import shutil

import pytest
import torch
from safetensors.torch import load_file

from hfcn.pipeline.cli.main import main
from tests.support import LANDMARKS, TINY, copy_study, edit_tsv, hfcn, read_tsv

MCI = ["--classes", "sMCI,pMCI"]
BRIEF = ["--config", "smoke", "--model.heat_maps", "false"]


def weights(run, network, fold=0):
    return load_file(run / f"model/fold-{fold}/{network}.safetensors")


def patches(run):
    return read_tsv(run / "locations.tsv").query("level == 'patch'")[["fold", "x", "y", "z"]].to_numpy(float).tolist()


def refusal(capsys, study, *options):
    assert main(["train", "--study", str(study), "--name", "refused", *map(str, options)]) == 2
    assert not (study / "runs/refused").exists()
    return capsys.readouterr().err


@pytest.fixture(scope="module")
def transferred(focal_study):
    """Two folds of AD, and then of MCI with only the subject level trained."""
    common = ["train", "--study", focal_study, "--folds", 2, *TINY, *BRIEF]
    hfcn(*common, "--name", "parent")
    frozen = [f"--model.stages.{stage}.epochs=0" for stage in ("patch", "region", "joint")]
    hfcn(*common, "--name", "child", *MCI, "--init_from", "parent", *frozen)
    return focal_study / "runs/parent", focal_study / "runs/child"


def test_each_fold_goes_on_from_the_pruned_network_of_the_same_fold(transferred):
    parent, child = transferred
    for fold in (0, 1):
        before, after = weights(parent, "pruned", fold), weights(child, "pruned", fold)
        assert {name.split(".")[0] for name in before if not torch.equal(before[name], after[name])} == {"subject"}
    assert list(json.loads((child / "metrics.json").read_text())["levels"]) == ["pruned"]
    fitted = read_tsv(parent / "people.tsv").query("split != 'test'")
    assert read_tsv(child / "inherited.tsv")[["fold", "participant_id"]].values.tolist() == (
        fitted[["fold", "participant_id"]].values.tolist()
    )


def test_a_transferred_run_is_the_same_run_after_its_study_has_moved(focal_study, transferred, tmp_path):
    moved = shutil.copytree(focal_study, tmp_path / "moved", ignore=shutil.ignore_patterns("cache", "sub-*"))
    config = ["--config", transferred[1] / "config.yaml", "--init_from", "parent"]
    assert "already finished" in hfcn("train", *config, "--study", moved, "--name", "child").stderr


def test_the_whole_network_can_be_transferred_and_pruned_anew(focal_study, landmark_run):
    options = ["--init_from", landmark_run, "--model.transfer", "whole", "--model.lr", 1e-9]
    hfcn("train", "--study", focal_study, "--name", "whole", *LANDMARKS, *BRIEF, *MCI, *options)
    run = focal_study / "runs/whole"
    assert patches(run) == patches(landmark_run) and len(weights(run, "pruned")["locations_mm"]) <= 3
    torch.testing.assert_close(*(weights(each, "initial")["region.weight"] for each in (run, landmark_run)))


def test_a_runs_locations_can_be_reused_from_scratch(focal_study, landmark_run):
    hfcn(
        "train", "--study", focal_study, "--name", "scratch", *LANDMARKS, *BRIEF, *MCI, "--locations_from", landmark_run
    )
    run = focal_study / "runs/scratch"
    assert patches(run) == patches(landmark_run) and not list(run.glob("maps/landmark_p*"))


def test_a_users_table_gives_the_locations_and_an_edited_one_is_another_run(focal_study, tmp_path):
    (tmp_path / "mine.csv").write_text("x,y,z\n-26,-20,-14\n26,-20,-14\n")
    command = [
        "train",
        "--study",
        focal_study,
        "--name",
        "mine",
        *LANDMARKS,
        *BRIEF,
        "--locations_from",
        tmp_path / "mine.csv",
    ]
    hfcn(*command)
    assert patches(focal_study / "runs/mine") == [[0, -26, -20, -14], [0, 26, -20, -14]]
    (tmp_path / "mine.csv").write_text("x,y,z\n-26,-20,-14\n")
    assert "locations that it starts from have changed" in hfcn(*command, status=2).stderr


@pytest.mark.parametrize(
    ("option", "ending"), [("--init_from", ""), ("--locations_from", ""), ("--locations_from", "locations.tsv")]
)
def test_a_test_person_whom_the_ancestor_trained_on_is_an_error(focal_study, landmark_run, capsys, option, ending):
    error = refusal(capsys, focal_study, *LANDMARKS, "--split_seed", 1, option, landmark_run / ending)
    assert "the run landmarks was fitted on" in error and "test people" in error


def test_a_grandparents_people_count_too_and_in_another_study(focal_study, transferred, tmp_path, capsys):
    _, child = transferred
    other_split = [*TINY, "--folds", 2, "--split_seed", 1, "--init_from", child]
    assert "the run parent was fitted on" in refusal(capsys, focal_study, *other_split)

    copy = copy_study(focal_study, tmp_path / "copy")
    edit_tsv(
        copy / "cohort.tsv",
        lambda table: table.replace({"diagnosis": {"NC": "sMCI", "AD": "pMCI", "sMCI": "", "pMCI": ""}}),
    )
    assert "the run parent was fitted on" in refusal(capsys, copy, *other_split, *MCI)
    assert (
        "trained or validated on"
        in hfcn("evaluate", child, "--study", copy, "--out", tmp_path / "out", status=2).stderr
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--folds 3", "has the folds [0, 1] and this run has [0, 1, 2]"),
        ("--folds 2 --model.width 0.5", "has --model.width 0.125"),
        ("--folds 2 --classes NC,MCI,AD", "tells 2 classes apart"),
        ("--folds 2 --model.transfer whole", "has no whole network"),
    ],
)
def test_an_ancestor_that_does_not_fit_is_refused(focal_study, transferred, capsys, options, message):
    assert message in refusal(capsys, focal_study, *TINY, *MCI, "--init_from", transferred[1], *options.split())
