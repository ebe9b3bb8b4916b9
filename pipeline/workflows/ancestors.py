"""What a run takes over through `--init_from` or `--locations_from`, and whose data comes with it."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from hfcn.pipeline.cohort.identity import people_among
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.io.files import digest, file_digest
from hfcn.pipeline.locations.table import AXES, read_coordinates, read_locations
from hfcn.pipeline.methods.fold_files import fold_settings
from hfcn.pipeline.methods.interface import Start
from hfcn.pipeline.methods.settings import TrainSettings
from hfcn.pipeline.prediction.folder import Description
from hfcn.pipeline.study.layout import Study
from hfcn.pipeline.study.run import Run


@dataclass(frozen=True)
class Inheritance:
    """Each fold's start.

    Attributes:
        people: The rows of `inherited.tsv`: whom the ancestors of each of this run's folds have seen.
    """

    starts: dict[int, Start]
    people: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: list[str] = field(default_factory=list)

    @property
    def digest(self) -> str:
        """Changes if an ancestor is trained anew, or a table is edited."""
        starts = self.starts.values()
        weights = [file_digest(path) for start in starts if start.model for path in sorted(Path(start.model).iterdir())]
        return digest(weights, [start.locations_mm for start in starts])


def with_full_paths(settings: TrainSettings, study: Study) -> TrainSettings:
    """Let `config.yaml` repeat the run from any folder. A run of this study may be given by its name."""

    def full(given: str | None) -> str | None:
        if given is None:
            return None
        for path in (Path(given).expanduser(), study.runs / given):
            if path.exists():
                return str(path.resolve())
        raise InputError(f"there is no file or folder {given}, and no run of that name in {study.runs}.")

    return replace(settings, init_from=full(settings.init_from), locations_from=full(settings.locations_from))


def inherit(study: Study, settings: TrainSettings, people: pd.DataFrame) -> Inheritance:
    folds = sorted(set(people["fold"].tolist()))
    if (source := settings.init_from or settings.locations_from) is None:
        return Inheritance({fold: Start() for fold in folds})
    path = Path(source)
    if path == Run(path.parent).locations and Run(path.parent).config.exists():
        path = path.parent  # As a mere table it would escape the check for overlap.
    if settings.locations_from and path.is_file():
        return _from_table(path, study, folds)

    ancestor = Run.open_finished(path)
    require_same_template(ancestor, study)
    description = Description.read(ancestor.model)
    theirs = _matching_folds(folds, description.folds, path)
    seen = ancestor.fitted_people()
    seen = pd.concat([seen[seen["fold"] == str(theirs[fold])].assign(fold=fold) for fold in folds], ignore_index=True)
    if ancestor.root.parent != study.runs.resolve():
        seen["same_study"] = "False"
    _require_unseen(seen, people)

    if settings.init_from:
        _require_same_kind(TrainSettings(**description.settings), settings)
        starts = {fold: _from_model(ancestor.fold_model(theirs[fold])) for fold in folds}
    elif not ancestor.locations.exists():
        raise InputError(f"the run {ancestor.root} has no locations to take.")
    else:
        patches = read_locations(ancestor.locations).query("level == 'patch'")
        starts = {fold: _at(patches[patches["fold"] == theirs[fold]], from_run=True) for fold in folds}
    taken = "Weights and locations" if settings.init_from else "Locations"
    simulated = ", which was trained on simulated scans" if description.simulated else ""
    return Inheritance(starts, seen, [f"{taken} come from the run {ancestor.root.name}{simulated}."])


def require_same_template(run: Run, study: Study) -> None:
    theirs = Description.read(run.model).template
    if theirs and theirs["identity"] != study.template.identity:
        raise InputError(
            f"the run {run.root} was made on another template ({theirs['name']}, {theirs['identity']}) than the study "
            f"{study.root} ({study.template.name}, {study.template.identity}), so its locations mean nothing there. "
            "Preprocess both with the same --template."
        )


def _from_table(path: Path, study: Study, folds: list[int]) -> Inheritance:
    points = read_coordinates(path, study.template)
    points = points if "fold" in points else points.assign(fold=0)
    theirs = _matching_folds(folds, sorted(set(points["fold"])), path)
    note = f"Locations come from {path.name}. If they were chosen on any of the test people, the scores are too high."
    return Inheritance(
        {fold: _at(points[points["fold"] == theirs[fold]], from_run=False) for fold in folds}, notes=[note]
    )


def _from_model(folder: Path) -> Start:
    return Start(str(folder), fold_settings(folder).to_dict()["model"])


def _at(points: pd.DataFrame, *, from_run: bool) -> Start:
    return Start(locations_mm=points[AXES].to_numpy().tolist(), from_run=from_run)


def _matching_folds(ours: list[int], theirs: list[int], source: Path) -> dict[int, int]:
    """Fold k goes on from fold k. A single fold serves all."""
    if len(theirs) == 1:
        return dict.fromkeys(ours, theirs[0])
    if ours != theirs:
        raise InputError(
            f"{source} has the folds {list(map(int, theirs))} and this run has {ours}. Give both the same split."
        )
    return {fold: fold for fold in ours}


def _require_unseen(seen: pd.DataFrame, people: pd.DataFrame) -> None:
    """No ancestor may have been trained or validated on a test person, or trained on a validation person."""
    for (fold, run), fitted in seen.groupby(["fold", "run"]):
        for side, title, barred in (("test", "test", fitted), ("val", "validation", fitted.query("split == 'train'"))):
            scored = people[(people["fold"] == fold) & (people["split"] == side)]
            same_ids = set(barred.loc[barred["same_study"] == "True", "participant_id"]) & set(scored["participant_id"])
            if overlap := sorted(same_ids.union(people_among(barred, scored))):
                raise InputError(
                    f"the run {run} was fitted on {len(overlap)} of fold {fold}'s {title} people, such as "
                    f"{', '.join(overlap[:3])}, so their scores would be too good. "
                    "Give both runs the same --folds, --split and --split_seed."
                )


def _require_same_kind(theirs: TrainSettings, ours: TrainSettings) -> None:
    if theirs.method != ours.method:
        raise InputError(f"the run of --init_from is {theirs.method}, not {ours.method}. Add --config {theirs.method}.")
    if len(theirs.class_names) != len(ours.class_names):
        raise InputError(
            f"the run of --init_from tells {len(theirs.class_names)} classes apart ({theirs.classes}), "
            f"and this one {len(ours.class_names)}."
        )
