import json
import shutil

import pytest
from playwright.sync_api import sync_playwright
from sklearn.metrics import roc_auc_score

from hfcn.pipeline.api import InputError, compare, features
from hfcn.pipeline.cli.experiment import settings_of
from hfcn.pipeline.cli.main import main
from hfcn.pipeline.methods.experiment_file import Cell, Experiment, read_experiment
from hfcn.pipeline.methods.registry import experiments
from hfcn.pipeline.reports.experiment import Outcome, write_experiment
from hfcn.pipeline.study.run import Run
from tests.feature_tables import saved, simulated_tables
from tests.support import edit_tsv, hfcn, read_tsv

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
EXPERIMENT = """
title: Kernels & <lines>
source: a note
metrics: [precision, auc]
chart: bars
figures: [roc]
cells:
  - {row: 50% of it, train: --config roi --modalities volumes, quoted: {auc: 0.500}}
  - {row: Noise, train: --config roi --modalities noise}
  - {row: Broken, train: --config mpfr --model.biomarkers rare}
  - {row: Noise, column: Again, train: --modalities noise --config roi --seed 0}
"""


@pytest.fixture(scope="module")
def conducted(tmp_path_factory):
    """A study on which an experiment has run, with what it printed and its runs on volumes and on noise."""
    folder, tables = tmp_path_factory.mktemp("experiment"), simulated_tables(150)
    tables["noise"] = tables.pop("uptake").drop(columns="Precuneus_R")
    tables["labels"] = tables["labels"].assign(rare="", sex=["F", "male", "M"] * 50, site=["<b>north", "south"] * 75)
    tables["labels"].loc[0, "rare"] = "1"
    study = features(folder / "study", **saved(folder, tables)).study.root
    (folder / "mine.yaml").write_text(EXPERIMENT)
    command = ["experiment", folder / "mine.yaml", "--study", study, "--out", folder / "out", "--folds", 5]
    result = hfcn(*command, status=3)
    names = read_tsv(folder / "out/results.tsv").drop_duplicates("row")["run"][:2]
    return command, result, [study / "runs" / name for name in names]


def test_an_experiment_lists_its_runs_shares_them_and_goes_on_after_a_failure(conducted, capsys):
    command, result, runs = conducted
    assert result.stderr.index("To do: 2 of 3 runs, in roughly") < result.stderr.index("Run 1 of 3")
    assert len(list(runs[0].parent.iterdir())) == 2 and "learning rare takes 10" in result.stdout
    aucs = read_tsv(command[5] / "results.tsv").query("metric == 'auc'")
    own = [json.loads((run / "metrics.json").read_text())["test"]["auc"]["value"] for run in runs]
    assert aucs["value"].tolist() == [str(own[0]), str(own[1]), "", str(own[1])] and own[0] > 0.8 > 0.7 > own[1]
    latex = (command[5] / "results.tex").read_text()
    assert r"Simulated data. Kernels \& \textless{}lines" in latex and r"50\% of it, quoted & -- & -- & 0.500" in latex
    assert "They are from a note." in latex and "validation" not in latex
    main([*map(str, command), "--plan", "true"])
    assert capsys.readouterr().err.count("finished  ") == 2


def test_a_plan_names_the_runs_that_cannot_work(conducted, capsys):
    assert main(["experiment", "hfcn-fig8", "--study", str(conducted[2][0].parents[1]), "--plan", "true"]) == 1
    assert "cannot run      --config whfcn: " in capsys.readouterr().err


def test_validation_figures_and_failed_runs_are_marked_in_every_table(conducted, tmp_path):
    run = Run(shutil.copytree(conducted[2][0], tmp_path / "run"))
    summary = json.loads(run.metrics.read_text())
    run.metrics.write_text(json.dumps({key: value for key, value in summary.items() if key != "test"}))
    outcomes = [Outcome(Cell("Good", ""), run, ""), Outcome(Cell("Bad", ""), None, "no memory")]
    write_experiment(tmp_path, Experiment("T", [each.cell for each in outcomes], metrics=["precision"]), outcomes, [])
    latex = (tmp_path / "results.tex").read_text()
    assert "Good (validation) & " in latex and "somewhat too good" in latex and "& failed" in latex
    assert read_tsv(tmp_path / "results.tsv")["split"].tolist() == ["val", "val", ""]


def test_titles_stay_as_they_were_typed(tmp_path):
    (path := tmp_path / "mine.yaml").write_text(
        "title: 2024\nover_folds: true\ncells: [{row: 0.10, train: a}, {row: 010, train: b}, {row: no, train: c}]"
    )
    stated = read_experiment(str(path))
    assert (stated.title, stated.over_folds) == ("2024", True)
    assert [cell.row for cell in stated.cells] == ["0.10", "010", "no"]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("quoted: {AUC: 0.9}}]", 'no quoted metric "AUC"'),
        ("level: prunde/patch}]", 'Did you mean "pruned/patch"'),
        ("column: mri,pet}]", "a value with a comma needs quotes"),
        ("}]\nfigures: [../x]", "not the name of a figure"),
    ],
)
def test_a_slip_in_an_experiments_file_is_named(tmp_path, more, message):
    (path := tmp_path / "mine.yaml").write_text("title: T\ncells: [{row: a, train: --config roi, " + more)
    with pytest.raises(InputError, match=message):
        read_experiment(str(path))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("hfcn-table2", [], 'the run "--config roi --classes sMCI,pMCI" cannot be made: there is no class "sMCI"'),
        ("hfcn-table3", [], 'no split "adni2-to-adni1"'),
        ("mpfr-table1", ["--model.units", "8"], 'the run "--config mksvm --folds 10" cannot be made'),
        ("mpfr-table1", ["--config", "mpfr", "--search.trials", "0"], 'makes it the same as the run "--config mksvm'),
        ("table9", [], "Choose from: hfcn-correspondence"),
    ],
)
def test_an_experiment_that_cannot_work_says_so_before_it_starts(conducted, capsys, name, options, message):
    study = conducted[2][0].parents[1]
    assert main(["experiment", name, "--study", str(study), *options]) == 2
    assert message in capsys.readouterr().err and len(list(study.glob("runs/*"))) == 2


def test_every_packaged_experiment_names_settings_that_exist():
    cells = [cell for name in experiments() for cell in read_experiment(name).cells]
    options = {text for cell in cells for text in (cell.train, cell.init_from, cell.locations_from) if text}
    methods = {settings_of(text.split()).method for text in options}
    assert methods == {"whfcn", "nhfcn", "roi", "vbm", "lbm", "dmil", "mpfr", "sae", "mksvm"}


def test_compare_finds_the_better_run_and_scores_subgroups(conducted, tmp_path):
    runs = conducted[2]
    assert "SIMULATED" in hfcn("compare", *runs, "--out", tmp_path).stdout
    auc = read_tsv(tmp_path / "pairs.tsv").query("metric == 'auc'").iloc[0]
    means = [json.loads((run / "metrics.json").read_text())["over_folds"]["test"]["auc"]["mean"] for run in runs]
    assert float(auc["value"]) == pytest.approx(means[0] - means[1], abs=1e-5) and float(auc["p_holm"]) < 0.05
    groups, people = read_tsv(tmp_path / "groups.tsv"), read_tsv(runs[1] / "people.tsv").query("split == 'test'")
    assert set(groups["group"]) == {"F", "M", "under 65", "65 to 74", "75 to 84", "85 and over", "<b>north", "south"}
    men = read_tsv(runs[1] / "predictions.tsv").merge(people.query("sex != 'F'")[["participant_id", "split"]])
    row = groups[(groups["group"] == "M") & (groups["run"] == runs[1].name)].iloc[0]
    assert float(row["auc"]) == pytest.approx(
        roc_auc_score(men["diagnosis"] == "AD", men["p_AD"].astype(float)), abs=1e-5
    )
    assert (read_tsv(tmp_path / "runs.tsv")["seconds"].astype(float) > 0).all()

    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.goto((tmp_path / "comparison.html").as_uri())
        assert "Nadeau" in page.inner_text("#pairs") and "<b>north" in page.inner_text("body")
        assert page.evaluate("document.images.roc.naturalWidth") > 300
        page.goto((conducted[0][5] / "experiment.html").as_uri())
        assert page.inner_text("h1") == "Kernels & <lines>" and "learning rare takes 10" in page.inner_text("#runs")
        assert "failed" in page.locator(".results tr", has_text="Broken").inner_text()
        assert page.evaluate("[...document.images].filter(image => image.naturalWidth > 300).length") == 4


def test_held_out_runs_get_delongs_test(conducted, tmp_path):
    copies = [shutil.copytree(run, tmp_path / name) for run, name in zip(conducted[2], "ab", strict=True)]
    for copy in copies:
        edit_tsv(copy / "predictions.tsv", lambda table: table.query("split == 'test'").assign(fold="0"))
    result = compare(copies, tmp_path / "out")
    assert result.pairs["value"][0] == pytest.approx(result.runs["auc"][0] - result.runs["auc"][1], abs=1e-5)
    assert "mid-p test" in result.page.read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table[table["participant_id"] != "p0000"], 'different people: 1 in the first only .* "p0000"'),
        (
            lambda table: table.assign(diagnosis=table["diagnosis"].mask(table["participant_id"] == "p0001", "NC")),
            '1 people have other labels, such as "p0001" with "AD" and "NC"',
        ),
        (lambda table: table.rename(columns={"p_NC": "p_MCI"}), "their classes are NC,AD and MCI,AD"),
        (lambda table: table.assign(fold="0"), "have other folds"),
    ],
)
def test_runs_on_other_people_labels_classes_or_folds_are_not_compared(conducted, tmp_path, change, message):
    edit_tsv(shutil.copytree(conducted[2][1], tmp_path / "other") / "predictions.tsv", change)
    with pytest.raises(InputError, match=message):
        compare([conducted[2][0], tmp_path / "other"], tmp_path / "out")
    assert not (tmp_path / "out").exists()
