"""Find methods and presets by name. A method is a module here with a `METHOD`, and a preset of the same name."""

from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from hfcn.pipeline.errors import unknown

if TYPE_CHECKING:
    from hfcn.pipeline.methods.interface import Method

DEFAULT_METHOD = "whfcn"


def presets() -> dict[str, Path]:
    return _packaged("*.yaml")


def experiments() -> dict[str, Path]:
    return _packaged("experiments/*.yaml")


def _packaged(pattern: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("hfcn.conf"))).glob(pattern))}


def method_part(preset: str, method: str) -> Path:
    """Name the file that holds a preset's values for one method. It need not exist."""
    return presets()[preset].with_suffix("") / f"{method_class(method).family or method}.yaml"


def method_class(name: str) -> type["Method"]:
    names = [preset for preset in presets() if Path(__file__).with_name(f"{_module(preset)}.py").exists()]
    if name not in names:
        raise unknown("method", name, names)
    return import_module(f"hfcn.pipeline.methods.{_module(name)}").METHOD


def _module(method: str) -> str:
    return method.replace("-", "_")
