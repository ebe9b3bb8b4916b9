"""How far a test head's probability moves when it comes from another scanner, and is preprocessed anew."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logit

from benchmarks.other_scanners import CHANGES
from hfcn.pipeline.api import Registration, preprocess
from hfcn.pipeline.io.images import write_volume
from hfcn.pipeline.io.scans import read_scan
from hfcn.pipeline.io.tables import read_table
from hfcn.pipeline.methods.fold_files import load_fold
from hfcn.pipeline.methods.interface import records_of
from hfcn.pipeline.study.layout import SCAN_KEY, Study
from hfcn.pipeline.study.run import Run

REGISTRATION = Registration("torch")
_RESCANNED = ("1003", "1023")


def changed_study(heads: pd.DataFrame, brains: Path, folder: Path) -> Study:
    """Give each head a session for each change. The one person who was really scanned twice comes last."""
    folder.mkdir(exist_ok=True)
    rows, random = [], np.random.default_rng(0)
    for person, t1 in heads[["participant_id", "t1"]].to_numpy():
        head = read_scan(Path(t1))
        for name, change in CHANGES.items():
            changed = change(head, random)
            write_volume(path := folder / f"{person}_{name}.nii", changed.with_data(changed.data.astype(np.float32)))
            rows.append((person, name, path))
    listed = read_table(brains / "cohort.csv", ["t1"])["t1"]
    rows += [("twice", name[:4], brains / name) for name in listed if name.startswith(_RESCANNED)]
    pd.DataFrame(rows, columns=[*SCAN_KEY, "t1"]).to_csv(folder / "cohort.csv", index=False)
    return preprocess(folder / "cohort.csv", folder / "study", registration=REGISTRATION).study


def report(runs: Sequence[Run], changed: Study) -> None:
    """Each head is scored by the fold that it was a test person of."""
    scans = changed.read_scans().query("status == 'ok'")[SCAN_KEY]
    print(f"\nRobustness, on {len(scans)} of {len(changed.read_cohort())} changed scans that passed the gate")
    for run in runs:
        tested = read_table(run.predictions, SCAN_KEY).query("split == 'test'").set_index("participant_id")
        models = {fold: load_fold(run.fold_model(fold)) for fold in sorted(set(tested["fold"]))}
        before = tested.filter(like="uncalibrated_").iloc[:, -1].astype(float)
        heads = scans[scans["participant_id"].isin(tested.index)]
        folds = tested.loc[heads["participant_id"], "fold"]
        after = np.array(
            [
                models[fold].predict([record])[0, -1]
                for fold, record in zip(folds, records_of(changed, heads), strict=True)
            ]
        )
        own = before[heads["participant_id"]].to_numpy()
        # A model that is less sure of everything also moves less. Against the classes' distance it gains nothing.
        distance = np.ptp(logit(before).groupby(tested["diagnosis"]).mean())
        moves = pd.DataFrame(
            {"probability": after - own, "of the distance": (logit(after) - logit(own)) / distance}
        ).abs()
        table = moves.groupby(heads["session_id"].to_numpy(), sort=False).mean()
        table.loc["mean"], table.loc["largest"] = moves.mean(), moves.max()
        twice = records_of(changed, scans.query("participant_id == 'twice'"))
        real = np.mean([model.predict(twice)[:, -1] for model in models.values()], axis=0)
        print(f"  {run.root.name}\n{table.T.round(3).to_string()}\n  The real rescan: {real.round(3)}", flush=True)
