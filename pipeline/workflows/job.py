"""The folder of a fold, or of a trial in it, through which the coordinator and its worker talk."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from hfcn.pipeline.evaluation.predictions import with_scores
from hfcn.pipeline.execution.local import JobFiles
from hfcn.pipeline.io.files import write_json
from hfcn.pipeline.io.tables import read_table
from hfcn.pipeline.study.layout import SCAN_KEY, Study
from hfcn.pipeline.study.run import Run

if TYPE_CHECKING:  # `hfcn status` must not wait for these.
    from hfcn.pipeline.methods.interface import Start
    from hfcn.pipeline.methods.settings import TrainSettings


@dataclass(frozen=True)
class Job:
    run: Run
    fold: int
    trial: int | None = None

    @property
    def name(self) -> str:
        return f"fold {self.fold}" + ("" if self.trial is None else f" trial {self.trial}")

    @property
    def folder(self) -> Path:
        return self.run.fold_work(self.fold) / ("" if self.trial is None else f"trial-{self.trial}")

    @property
    def file(self) -> Path:
        return self.folder / "job.json"

    @property
    def tables(self) -> Path:
        """A folder with the fold's rows of each of the run's tables."""
        return self.folder / "tables"

    @property
    def parts(self) -> Path:
        """Each level's probabilities, `(N, U, C)`, for the reported side's people in the order of `predictions`."""
        return self.folder / "parts.safetensors"

    @property
    def result(self) -> Path:
        """A fold's predictions, or a trial's score. Written last: it marks the job as done."""
        return self.folder / ("predictions.tsv" if self.trial is None else "score.json")

    @property
    def files(self) -> JobFiles:
        return JobFiles(self.file, self.result)

    def write(self, study: Study, settings: "TrainSettings", start: "Start") -> None:
        places = {"study": str(study.root), "run": str(self.run.root), "fold": self.fold, "trial": self.trial}
        write_json(self.file, {**places, "settings": settings.to_dict(), "start": asdict(start)})

    def read_predictions(self) -> pd.DataFrame:
        return with_scores(read_table(self.result, SCAN_KEY))
