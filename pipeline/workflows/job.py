"""A fold's folder, through which the coordinator and its worker talk."""

from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from hfcn.pipeline.evaluation.predictions import class_names
from hfcn.pipeline.io.files import write_json
from hfcn.pipeline.io.tables import read_table
from hfcn.pipeline.methods.interface import Start
from hfcn.pipeline.methods.settings import TrainSettings
from hfcn.pipeline.study.layout import SCAN_KEY, Study
from hfcn.pipeline.study.run import Run


@dataclass(frozen=True)
class Job:
    run: Run
    fold: int

    @property
    def folder(self) -> Path:
        return self.run.fold_work(self.fold)

    @property
    def file(self) -> Path:
        return self.folder / "job.json"

    @property
    def log(self) -> Path:
        return self.folder / "worker.log"

    @property
    def locations(self) -> Path:
        return self.folder / "locations.tsv"

    @property
    def evidence(self) -> Path:
        return self.folder / "evidence.tsv"

    @property
    def parts(self) -> Path:
        """Each level's probabilities, `(N, U, C)`, for the reported side's people in the order of `predictions`."""
        return self.folder / "parts.safetensors"

    @property
    def predictions(self) -> Path:
        """Written last: it marks the job as done."""
        return self.folder / "predictions.tsv"

    def write(self, study: Study, settings: TrainSettings, start: Start) -> None:
        places = {"study": str(study.root), "run": str(self.run.root), "fold": self.fold}
        write_json(self.file, {**places, "settings": settings.to_dict(), "start": asdict(start)})

    def read_predictions(self) -> pd.DataFrame:
        return read_scores(self.predictions)


def read_scores(path: Path) -> pd.DataFrame:
    """Read a worker's table, with its probabilities as numbers."""
    table = read_table(path, SCAN_KEY)
    return table.astype({f"p_{name}": float for name in class_names(table)})
