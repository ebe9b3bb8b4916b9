"""The Python interface: each command as a function, and trained models. See `docs/python.md`."""

from hfcn.pipeline.cohort.settings import CohortRules
from hfcn.pipeline.errors import HfcnError, InputError, ScanError
from hfcn.pipeline.execution.settings import Slurm
from hfcn.pipeline.features.settings import Measurement
from hfcn.pipeline.methods.settings import TrainSettings
from hfcn.pipeline.prediction.verdict import Prediction
from hfcn.pipeline.preprocess.settings import Registration
from hfcn.pipeline.workflows.cohort import cohort
from hfcn.pipeline.workflows.compare import compare
from hfcn.pipeline.workflows.evaluate import evaluate
from hfcn.pipeline.workflows.features import features
from hfcn.pipeline.workflows.model import Model, load_model
from hfcn.pipeline.workflows.predict import predict
from hfcn.pipeline.workflows.preprocess import preprocess
from hfcn.pipeline.workflows.score import score
from hfcn.pipeline.workflows.simulate import simulate
from hfcn.pipeline.workflows.status import status
from hfcn.pipeline.workflows.train import train

__all__ = [
    "CohortRules",
    "HfcnError",
    "InputError",
    "Measurement",
    "Model",
    "Prediction",
    "Registration",
    "ScanError",
    "Slurm",
    "TrainSettings",
    "cohort",
    "compare",
    "evaluate",
    "features",
    "load_model",
    "predict",
    "preprocess",
    "score",
    "simulate",
    "status",
    "train",
]
