import numpy as np
import pandas as pd

from hfcn.pipeline.io.images import write_volume
from hfcn.pipeline.io.volume import Volume
from hfcn.pipeline.study.layout import Study
from hfcn.pipeline.study.run import Run
from hfcn.pipeline.workflows.heat_maps import class_difference


def test_what_a_folds_network_sees_in_everyone_cancels_even_if_the_folds_classes_are_uneven(tmp_path):
    study, run = Study.open_or_create(tmp_path), Run(tmp_path / "run")
    rows = [(0, "NC", 10), (0, "NC", 10), (0, "AD", 11), (1, "NC", -5), (1, "AD", -2), (1, "AD", -2), (2, "AD", 50)]
    scored = pd.DataFrame(rows, columns=["fold", "diagnosis", "heat"]).assign(
        participant_id=list("abcdefg"), session_id=""
    )
    for person in scored.itertuples():
        heat = Volume(np.full((2, 2, 2), float(person.heat)), np.eye(4))
        write_volume(run.heat_map(study.scan_files(person.participant_id, ""), "Colin27"), heat)
    assert (class_difference(run, study, scored, ("NC", "AD")).data == 2).all()
