"""The fenced blocks of README.md and docs/, which are read from there.

Every call of hfcn or make goes through the shell, the Makefile and the real parser, and the `quick` scenes are run.
`--manual` runs all scenes. What then differs from the page is in `PLACEHOLDERS`, `SHIM` and `NOT_RUN`: the paper's
recipe takes hours, so `hfcn` is a shim that lays `--config cpu --config smoke` over it and over `experiment`, cuts
a search to two trials, and has `preprocess` take small blocks of brain for aligned heads.
So no GPU is used, and four devices are four processes.
"""

import os
import re
import shlex
import shutil
from contextlib import ExitStack
from dataclasses import dataclass
from importlib import import_module

import pytest

from hfcn.pipeline.cli.main import COMMANDS, main
from hfcn.pipeline.methods.experiment_file import read_experiment
from hfcn.pipeline.methods.trainers import check_trainer
from tests.cluster import running_cluster
from tests.manual import Desk, read_blocks, write_inputs
from tests.support import HFCN

PLACEHOLDERS = {
    "/data/": "data/",
    "MODEL --table": "tables/runs/A/model --table",
    "MODEL": "study/runs/RUN/model",
    "RUN": "{first_run}",
    "--subjects 40": "--subjects 4",
    # The private Slurm's nodes have two cores and no GPU.
    "--config cluster.yaml": "--config cluster.yaml --slurm.cpus 1",
    "--ntasks-per-node=4 --gres=gpu:4 --cpus-per-task=4": "--ntasks-per-node=2",
    "--trainer.num_nodes 2 --trainer.devices 4": "--trainer.num_nodes 2 --trainer.devices 2",
}
SHIM = """
case "$*" in
  preprocess*--template* | preprocess*--registration.*) ;;
  preprocess*) set -- "$@" --template data/mean.nii.gz --aligned true --registration.engine none ;;
  train*--search.trials*) set -- "$@" --config cpu --config smoke --search.trials 2 ;;
  train*"config mpfr"* | train*"config sae"* | train*"config mksvm"* | train*"config cpu"*) ;;
  train* | experiment*) set -- "$@" --config cpu --config smoke ;;
  ui*) set -- "$@" --port "$PORT" ;;
esac
"""
NOT_RUN = {("README.md", "make test"): "It is this.", ("README.md", "make demo"): "index.md's is run."}


@dataclass(frozen=True)
class Scene:
    """What surrounds the blocks of a page, or of one section.

    Attributes:
        before, after: Shell commands: what the reader has done already, and does with a block that is a file.
        names: Python that defines what the blocks take for granted.
        prints: A pattern in the output.
        place: `inputs`, a folder of them; `slurm`, the same on a private cluster; or a fresh `clone`, without a shim.
    """

    before: str = ""
    after: str = ""
    names: str = ""
    prints: str = ""
    place: str = "inputs"
    quick: bool = False


SCANS = "hfcn preprocess /data/ADNI\n"
TABLES = "hfcn features --table mri=volumes.csv --table pet=uptake.csv --labels labels.csv\n"
PARTITIONS = "for name in gpu short; do scontrol create PartitionName=$name Nodes=ALL; done\n"
SCENES = {
    "README.md": Scene(prints="1 scored and 0 failed"),
    "adni.md": Scene(prints="Weights and locations come from the run ad", quick=True),
    "cluster.md": Scene(SCANS, prints="done +scans: 56 passed"),
    "cluster.md#Slurm": Scene(PARTITIONS, prints="Submitted to Slurm", place="slurm"),
    "cluster.md#In your own script": Scene(
        "hfcn preprocess /data/ADNI --study /data/study",
        "sbatch --wait block.sh; cat slurm-*.out",
        "",
        "ranks: 4",
        "slurm",
    ),
    "cluster.md#Installing offline": Scene(after="hfcn-env/bin/hfcn train --print_config", place="clone"),
    "comparing.md": Scene(
        SCANS + "hfcn features --atlas /data/atlas.nii.gz\n"
        "hfcn train --name A; hfcn train --name B --config roi; hfcn train --name C --config lbm"
    ),
    "comparing.md#Your own": Scene(TABLES, "hfcn experiment block.yaml"),
    "evaluation.md": Scene(SCANS + "hfcn features --atlas /data/atlas.nii.gz"),
    "hfcn.md": Scene(SCANS),
    "hfcn-plus.md": Scene(SCANS),
    "index.md": Scene(prints="24 scans passed", place="clone"),
    "mpfr.md": Scene(TABLES),
    "predict.md": Scene(
        SCANS + "hfcn train\n"
        "hfcn features --study tables --table volumes.csv --table thickness.csv --labels labels.csv\n"
        "hfcn train --study tables --config mksvm --name A"
    ),
    "preprocessing.md": Scene(
        "hfcn simulate heads --subjects 1 --voxel_mm 2; cp heads/*.* .",
        names="import glob, ants, hfcn.pipeline.io.template as packaged, pandas as pd\n"
        "scan = pd.read_table('study/scans.tsv').iloc[0]\n"
        "affine, warp, inverse_warp = ('study/' + scan[name] for name in ('affine', 'warp', 'inverse_warp'))\n"
        "template, raw_scan = map(ants.image_read, [str(packaged.colin27().path), *glob.glob('sim*.nii.gz')])",
    ),
    "preprocessing.md#Aligned scans and other templates": Scene("cp /data/mean.nii.gz ."),
    "preprocessing.md#Quality check": Scene(
        after="hfcn preprocess cohort.csv --overrule block.csv | grep '1 scans passed and 1 failed'", quick=True
    ),
    "python.md": Scene(
        SCANS + "hfcn train",
        names="import hfcn.pipeline, mlflow\n"
        "(run,) = mlflow.MlflowClient('sqlite:///study/mlflow.db').search_runs(['1'])\n"
        "run_id = run.info.run_id",
        quick=True,
    ),
    "python.md#From Python": Scene(after="python example.py", prints="new0000 +NC.*\n.*new0001 +AD", quick=True),
    "scan-features.md": Scene(),
    "table-features.md": Scene(quick=True),
    "your-study.md": Scene(prints="Results: other-results"),
    "your-study.md#1. List the scans": Scene(after="hfcn preprocess block.csv", prints="2 scans passed", quick=True),
}


def scene_of(block):
    return section if (section := f"{block.page}#{block.heading}") in SCENES else block.page


def blocks_of(name):
    return [block for block in read_blocks() if block.language and scene_of(block) == name]


def commands_of(block):
    return [command for command in block.commands if (block.page, command) not in NOT_RUN]


def test_every_block_is_in_a_scene_that_uses_it():
    blocks = list(read_blocks())
    assert {scene_of(block) for block in blocks if block.language} == SCENES.keys()
    for block in blocks:
        if not block.language:  # A diagram.
            assert not re.search(r"^(\$ )?(\S*hfcn|make|python3?|pip) ", block.text, re.MULTILINE), block
        elif block.file:
            commands = [command for other in blocks_of(scene_of(block)) for command in other.commands]
            assert any(block.file in command for command in [*commands, SCENES[scene_of(block)].after]), block
        else:
            assert block.commands or block.language == "python", block


class Accepted(Exception):
    """A command has come as far as its work."""


def accept(*_, **__):
    raise Accepted


def check_settings(settings):
    check_trainer({**settings.trainer, "accelerator": "cpu", "devices": 1, "num_nodes": 1})
    for dimension in settings.dimensions() if settings.search.trials else []:
        for value in dimension.values:
            settings.with_values({dimension.name: value})


def accept_run(study, settings, **_):
    check_settings(settings)
    raise Accepted


def accept_experiment(name, study, parse, *, overrides, **_):
    for cell in read_experiment(name).cells:
        check_settings(parse([*shlex.split(cell.train), *overrides]))
    raise Accepted


@pytest.fixture
def is_accepted(tmp_path, monkeypatch):
    """Put a command through the shell, the Makefile and the parser, and stop it before any work."""
    workflows = {name: import_module(f"hfcn.pipeline.workflows.{name}") for name in COMMANDS}
    monkeypatch.setattr(workflows.pop("simulate"), "_make_people", accept)  # Its signature makes its options.
    for name, module in workflows.items():
        monkeypatch.setattr(module, name, {"train": accept_run, "experiment": accept_experiment}.get(name, accept))
    monkeypatch.chdir(tmp_path)
    (desk := Desk(tmp_path)).install('echo "called: ${*@Q}" >&2')

    def comes_to_work(call):
        try:
            return main(shlex.split(call)) == 0
        except Accepted:
            return True
        except SystemExit as ending:  # As after --print_config.
            return not ending.code

    return lambda command: all(map(comes_to_work, re.findall("^called: (.*)", desk.run(command), re.MULTILINE)))


@pytest.mark.parametrize("name", SCENES)
def test_every_command_is_accepted(name, is_accepted, tmp_path):
    for block in blocks_of(name):
        if block.file:
            (tmp_path / block.file).write_text(block.text)
        if block.language == "python":
            compile(block.text, name, "exec")
    for command in [*(command for block in blocks_of(name) for command in commands_of(block)), SCENES[name].after]:
        if re.match(r"(\w+=\S* )*(hfcn|\.venv/bin/hfcn|make) ", command):
            assert is_accepted(command.partition(" | ")[0]), command


@pytest.mark.parametrize(
    "command",
    [
        "make train CONFIG='whfcn gone'",
        "make train ARGS='--model.gone 1'",
        "hfcn train --model.width 9",
        "hfcn train --search.trials 2 --search.space '[model.gone=1|2]'",
        "hfcn experiment hfcn-table2 --model.width 0.5",
        ".venv/bin/hfcn preprocess cohort.csv --registration.engine gone",
    ],
)
def test_a_stale_command_is_not_accepted(command, is_accepted):
    assert not is_accepted(command)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    write_inputs(folder := tmp_path_factory.mktemp("inputs"))
    return folder


@pytest.fixture
def desk(name, request, tmp_path):
    if not (SCENES[name].quick or request.config.getoption("manual")):
        pytest.skip("runs with --manual: see CONTRIBUTING.md")
    with ExitStack() as stack:
        if SCENES[name].place == "clone":
            (desk := Desk(tmp_path)).clone()
        elif SCENES[name].place == "inputs":
            (desk := Desk(tmp_path)).install(f'{SHIM}exec {shlex.quote(str(HFCN))} "$@"')
            shutil.copytree(request.getfixturevalue("inputs"), desk.folder, dirs_exist_ok=True)
        else:
            if "HFCN_SLURM" not in os.environ:
                pytest.skip("needs Slurm's packages: see CONTRIBUTING.md")
            cluster = stack.enter_context(running_cluster(os.environ["HFCN_SLURM"]))
            desk = Desk(cluster.folder, cluster.environment, cluster.user)
            desk.install(f'{SHIM}exec {shlex.join(cluster.program)} "$@"', cluster.python)
            shutil.copytree(request.getfixturevalue("inputs"), desk.folder, dirs_exist_ok=True)
            cluster.hand_over()
        yield desk


@pytest.mark.parametrize("name", SCENES)
def test_every_block_runs(name, desk):
    def filled(text):
        for placeholder, value in PLACEHOLDERS.items():
            text = text.replace(placeholder, value)
        runs = sorted(desk.folder.glob("study/runs/*/config.yaml"), key=os.path.getmtime)
        return text.replace("{first_run}", runs[0].parent.name) if runs else text

    scene, blocks = SCENES[name], blocks_of(name)
    commands = [command for block in blocks if not block.file for command in commands_of(block)]
    if python := [block.text for block in blocks if block.language == "python" and not block.file]:
        commands.append(f"python -c {shlex.quote(os.linesep.join([scene.names, *python]))}")
    for block in blocks:
        if block.file:
            (desk.folder / block.file).write_text(filled(block.text))
    steps = filter(None, [scene.before, *commands, scene.after])
    assert re.search(scene.prints, "".join(desk.run(filled(step), serves=step.startswith("make ui")) for step in steps))
