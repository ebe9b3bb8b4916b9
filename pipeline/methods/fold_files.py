"""A fold's folder in a saved model."""

from dataclasses import asdict
from pathlib import Path

from hfcn.models.calibration import Calibration
from hfcn.pipeline.io.files import read_json, write_json
from hfcn.pipeline.methods.interface import Method
from hfcn.pipeline.methods.settings import TrainSettings

_FOLD_SETTINGS, _CALIBRATION = "settings.json", "calibration.json"


def save_fold(folder: Path, settings: TrainSettings, method: Method, calibration: Calibration) -> None:
    """Write a fold's model with its own settings, which after a search differ from fold to fold."""
    write_json(
        folder / _FOLD_SETTINGS, {key: settings.to_dict()[key] for key in ("method", "classes", "model", "data")}
    )
    write_json(folder / _CALIBRATION, asdict(calibration))
    method.save(folder)


def fold_settings(folder: Path) -> TrainSettings:
    return TrainSettings(**read_json(folder / _FOLD_SETTINGS))


def load_calibration(folder: Path) -> Calibration:
    return Calibration(**read_json(folder / _CALIBRATION))


def load_fold(folder: Path) -> Method:
    return fold_settings(folder).new_method().load(folder)
