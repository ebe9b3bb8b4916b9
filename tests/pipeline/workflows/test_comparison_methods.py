import json

import numpy as np
import pytest
from scipy import ndimage

from hfcn.pipeline.api import TrainSettings, load_model, train
from hfcn.pipeline.io.images import read_volume
from hfcn.pipeline.methods.interface import records_of
from hfcn.pipeline.prediction.verdict import Case
from hfcn.pipeline.study.layout import Study
from tests.support import PLACE_MM, read_tsv

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SETTINGS = {
    "vbm": {"model": {"tissue_mm": 3}},
    "lbm": {"model": {"patches": 4, "folds": 3}},
    "dmil": {
        "model": {"patches": 3, "width": 0.5, "optimiser": "adam", "epochs": 30},
        "data": {"batch_size": 4, "shift": 1},
        "trainer": {"accelerator": "cpu"},
    },
}


def miss_mm(image):
    """From the atrophy to the cube of 15 voxels that holds most. In 20 people some single voxels differ by chance."""
    sums = ndimage.uniform_filter(image.data, 15)
    return np.linalg.norm(image.with_data(sums > 0.99 * sums.max()).centre_mm() - PLACE_MM)


@pytest.mark.parametrize("method", SETTINGS)
def test_each_method_finds_simulated_atrophy_and_its_saved_model_says_the_same(focal_study, method):
    run = train(focal_study, TrainSettings(method, **SETTINGS[method]), name=method).root
    assert json.loads((run / "metrics.json").read_text())["test"]["auc"]["value"] > 0.85
    assert miss_mm(read_volume(run / "maps/reliance.nii.gz")) < 15
    assert 'id="reliance"' in (run / "report.html").read_text()

    model, tested = load_model(run), read_tsv(run / "predictions.tsv").query("split == 'test'")
    patient = tested.loc[[tested["p_AD"].astype(float).idxmax()]]
    case = Case(*records_of(Study.open(focal_study), patient))
    assert model.score(case).probability == pytest.approx(float(patient["p_AD"].item()), abs=1e-6)
    findings = model.explain(case)
    assert findings.regions["region"][0] in ("Temporal_Mid_L", "Temporal_Sup_L") and findings.regions["evidence"][0] > 0
    (image,) = findings.maps.values()
    assert miss_mm(image) < 15
