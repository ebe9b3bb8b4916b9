import pandas as pd
import pytest

from benchmarks.tiny_cohort import write_tiny_cohort
from hfcn.pipeline.cohort.classes import Classes
from hfcn.pipeline.cohort.people import Needs, select_people
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.methods.settings import TrainSettings
from hfcn.pipeline.study.layout import Study
from tests.support import MINUTE, copy_study, edit_tsv, hfcn, read_tsv

FIRST = dict.fromkeys("abcdefgh", "train") | {"i": "val", "j": "val", "k": "test", "l": "test"}
"""People in turn NC and AD."""
LATER = [("a", "NC"), ("b", "AD"), ("c", "AD"), ("d", ""), ("e", "NC"), ("j", "AD"), ("k", "NC"), ("l", "AD")]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Of the training people, c has converted, d's second visit has no label, and e's scan is failed."""
    folder = tmp_path_factory.mktemp("visits")
    arguments = write_tiny_cohort(folder, len(FIRST) + len(LATER))
    table = pd.read_csv(arguments[0])
    table["participant_id"] = [*FIRST, *(person for person, _ in LATER)]
    table["session_id"] = ["bl"] * len(FIRST) + ["m12"] * len(LATER)
    table.loc[len(FIRST) :, "diagnosis"] = [label for _, label in LATER]
    table.assign(split=table["participant_id"].map(FIRST)).to_csv(arguments[0], index=False)
    (folder / "overrule.csv").write_text("participant_id,session_id,qc\ne,m12,fail\n")
    hfcn(
        "preprocess",
        *arguments,
        "--study",
        folder / "study",
        "--overrule",
        folder / "overrule.csv",
        "--jobs",
        1,
        status=3,
    )
    return folder / "study"


def test_later_scans_train_only_if_their_person_does_and_their_class_still_holds(study, tmp_path):
    study = copy_study(study, tmp_path / "copy")
    train = ["train", "--study", study, *MINUTE, "--name"]
    hfcn(*train, "all", "--sessions", "all")
    run = study / "runs/all"
    assert read_tsv(run / "later_scans.tsv")["participant_id"].tolist() == ["a", "b"]
    assert sorted(path.name for path in (study / "cache").glob("*m12*")) == ["sub-a_ses-m12", "sub-b_ses-m12"]
    assert read_tsv(run / "predictions.tsv")["session_id"].tolist() == ["bl"] * 4
    assert "2 later scans were added" in (run / "report.html").read_text()

    edit_tsv(study / "cohort.tsv", lambda table: table.replace({"diagnosis": {"": "AD"}}))
    assert "have changed" in hfcn(*train, "all", "--sessions", "all", status=2).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--config", "vbm"], "takes no --sessions all"), (["--target", "visit", "--classes", "x,y"], "no later scan")],
)
def test_later_scans_are_never_silently_unused(study, options, message):
    edit_tsv(
        study / "cohort.tsv",
        lambda table: table.assign(visit=(table["session_id"] + table["diagnosis"]).map({"blNC": "x", "blAD": "y"})),
    )
    assert message in hfcn("train", "--study", study, "--sessions", "all", *options, status=2).stderr


def test_a_target_that_is_stated_once_a_person_hides_no_conversion(study, tmp_path):
    copy = Study(copy_study(study, tmp_path / "copy"))
    groups = dict(zip(FIRST, "xy" * 6, strict=True))
    edit_tsv(copy.cohort, lambda table: table.assign(group=table["participant_id"].map(groups)))
    later = select_people(copy, "group", Classes.parse("x,y"), Needs(later=True)).later
    assert set(later["participant_id"]) == set("abjkl")


def test_a_misspelt_choice_is_refused_from_python():
    with pytest.raises(InputError, match='Did you mean "all"'):
        TrainSettings(sessions="ALL")
