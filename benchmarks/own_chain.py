"""hfcn's preprocessing of one scan, with a clock around each step."""

from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

from benchmarks.timed_scan import Timed
from hfcn.pipeline.io.template import colin27
from hfcn.pipeline.preprocess import align, scan, strip
from hfcn.pipeline.preprocess.outcome import Recipe
from hfcn.pipeline.preprocess.settings import Registration
from hfcn.pipeline.study.scan_files import ScanFiles

_STEPS = (
    ("read", scan, "read_scan_and_series"),
    ("strip", scan, "find_brain"),
    ("pose", strip, "rough_pose"),
    ("N4", align, "correct_bias"),
    ("affine", align, "fit_affine"),
    ("resample", align, "on_template_grid"),
    ("warp", scan, "fit_warp"),
    ("checks", align, "alignment_figures"),
    ("checks", scan, "warp_figures"),
    ("picture", scan, "write_picture"),
    ("write", scan, "write_results"),
)


def own_chain(t1: str, engine: str, folder: Path) -> Timed:
    """Imports are not timed."""
    import_module(f"hfcn.pipeline.preprocess.{engine}_engine")
    import_module("deepbet")
    files = ScanFiles.within(folder, "a", "", colin27().name)
    timed = Timed(transforms=[str(files.warp), str(files.affine)], inverse_warp=str(files.inverse_warp))
    with ExitStack() as stack, timed.step("checks"):
        for step, module, name in _STEPS:
            stack.enter_context(patch.object(module, name, timed.step(step)(getattr(module, name))))
        outcome = scan.preprocess_scan(Path(t1), files, Recipe(colin27(), Registration(engine)))
    if outcome.reason:
        raise RuntimeError(f"{t1}: {outcome.reason}")
    return timed
