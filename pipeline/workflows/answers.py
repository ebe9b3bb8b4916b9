"""The probability, maps and page of each prepared scan, kept so that a repeated `predict` does only what is new."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from hfcn.pipeline.errors import ScanError
from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.execution.progress import progress_bar
from hfcn.pipeline.io.files import digest
from hfcn.pipeline.io.images import read_affine, write_volume
from hfcn.pipeline.io.scans import stored_grid
from hfcn.pipeline.prediction.ensemble import Ensemble
from hfcn.pipeline.prediction.verdict import Case, Prediction, judge
from hfcn.pipeline.preprocess.outcome import stamp_of
from hfcn.pipeline.reports.scan import write_scan_page
from hfcn.pipeline.study.batch import Batch


def answers_here(ensemble: Ensemble, rows: Sequence[tuple]) -> list[Prediction | str]:
    answers = []
    with progress_bar("Scoring", len(rows)) as advance:
        for row in rows:
            answers.append(_answer(ensemble, *row))
            advance()
    return answers


def answers_on_slurm(ensemble: Ensemble, rows: Sequence[tuple], executor: Executor) -> list[Prediction | str]:
    tasks = {number: (ensemble.folder, *row) for number, row in enumerate(rows) if not _kept_answer(*row)}
    answers = dict(executor.run("Scoring", f"{__name__}:_answer_in_a_job", tasks))
    found = [answers.get(number) or _kept_answer(*row) for number, row in enumerate(rows)]
    return [answer if isinstance(answer, Prediction) else str(answer) for answer in found]


def _answer_in_a_job(model: Path, *row: Any) -> Prediction | str:
    return _answer(_loaded(model), *row)


_loaded = cache(Ensemble.load)


def _key(case: Case, person: dict[str, str], shares: np.ndarray) -> str:
    stamp = stamp_of(Path(person["t1"])) if person["t1"] else ""
    return digest(stamp, case.content, case.traits, case.record.features.to_json(), shares.tolist(), person)


def _kept_answer(batch: Batch, case: Case, person: dict[str, str], shares: np.ndarray) -> Prediction | None:
    kept = None if case.reason else batch.kept_answer(case.record.files.stem, _key(case, person, shares))
    return Prediction(**kept) if kept else None


def _answer(
    ensemble: Ensemble, batch: Batch, case: Case, person: dict[str, str], shares: np.ndarray
) -> Prediction | str:
    """Write a scan's page and maps, unless they are current. Give its prediction, or why it has none."""
    files, t1 = case.record.files, Path(person["t1"])
    key = "" if case.reason else _key(case, person, shares)
    if key and (kept := batch.kept_answer(files.stem, key)):
        return Prediction(**kept)
    batch.forget(files.stem)
    if case.reason:
        return case.reason
    try:
        prediction = judge(ensemble, case, shares)
        findings = ensemble.findings(case.record)
        if findings.maps:
            grid, to_aligned = stored_grid(t1), np.linalg.inv(read_affine(files.affine))
            for name, image in findings.maps.items():
                write_volume(batch.map(files.stem, name), image.resample(grid, to_aligned))
    except ScanError as error:
        return str(error)
    write_scan_page(batch, ensemble.card(shares), case, person, prediction, findings)
    batch.keep_answer(files.stem, key, asdict(prediction), findings.maps)
    shutil.rmtree(case.record.cache, ignore_errors=True)
    return prediction
