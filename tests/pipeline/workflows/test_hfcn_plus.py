import json
import re

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

from hfcn.pipeline.api import TrainSettings, load_model, train
from hfcn.pipeline.io.images import read_volume
from hfcn.pipeline.methods.interface import records_of
from hfcn.pipeline.prediction.verdict import Case
from hfcn.pipeline.study.layout import Study
from tests.support import PLACE_MM, read_tsv

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FEW = {"grid": [5, 2, 1], "pruning": {"patches": 2}, "stages": {"heat": {"epochs": 8}}}
CPU = {"accelerator": "cpu"}


@pytest.fixture(scope="module")
def run(focal_study):
    return train(focal_study, TrainSettings("hfcn-plus", model=FEW, trainer=CPU), name="plus").root


def test_it_finds_simulated_atrophy_and_says_how_it_differs_from_the_paper(run):
    best = pd.read_csv(run / "locations.tsv", sep="\t").query("level == 'patch'").nsmallest(1, "loss").iloc[0]
    assert np.abs(best[["x", "y", "z"]] - PLACE_MM).max() <= 13
    tested = pd.read_csv(run / "evidence.tsv", sep="\t").query("patch == @best.name")
    scores = tested.merge(read_tsv(run / "people.tsv")[["participant_id", "diagnosis"]]).groupby("diagnosis")["p_AD"]
    assert scores.min()["AD"] > scores.max()["NC"]
    heat = read_volume(run / "maps/heat.nii.gz")
    assert np.linalg.norm(heat.with_data(heat.data == heat.data.max()).centre_mm() - PLACE_MM) < 10
    page = (run / "report.html").read_text()
    assert [phrase for phrase in ("Unlike the published one", "AdamW", "not pruned") if phrase not in page] == []
    assert "what was kept" not in page and not re.search(r"each class\.\w|names\.\w", page)


def test_the_vote_is_its_score_and_is_reported_beside_the_subject_level(run):
    metrics = json.loads((run / "metrics.json").read_text())
    assert list(metrics["levels"]["initial"]) == ["patch", "region", "subject", "vote"]
    parts, tested = (
        load_file(run / "work/fold-0/parts.safetensors"),
        read_tsv(run / "predictions.tsv").query("split == 'test'"),
    )
    scores = pytest.approx(tested["uncalibrated_AD"].astype(float).tolist(), abs=1e-5)
    assert parts["initial/vote"][:, 0, 1].tolist() == scores != parts["initial/subject"][:, 0, 1].tolist()


def test_its_saved_model_says_the_same_and_names_the_place(focal_study, run):
    model, tested = load_model(run), read_tsv(run / "predictions.tsv").query("split == 'test'")
    patient = tested.loc[[tested["p_AD"].astype(float).idxmax()]]
    case = Case(*records_of(Study.open(focal_study), patient))
    assert model.score(case).probability == pytest.approx(float(patient["p_AD"].item()), abs=1e-6)
    assert model.explain(case).regions["region"][0] in ("Temporal_Mid_L", "Temporal_Sup_L")


def test_a_run_on_mci_goes_on_from_its_weights(focal_study, run):
    model, trainer = {"heat_maps": False, "lr": 1e-6}, {**CPU, "max_epochs": 1}
    settings = TrainSettings("hfcn-plus", classes="sMCI,pMCI", init_from="plus", model=model, trainer=trainer)
    before, after = (
        load_file(root / "model/fold-0/initial.safetensors")["subject.classifier.weight"]
        for root in (run, train(focal_study, settings, name="plus-mci").root)
    )
    torch.testing.assert_close(after, before, atol=1e-4, rtol=0)
    assert before.abs().max() > 0.01
