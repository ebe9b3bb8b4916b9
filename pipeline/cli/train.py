"""Train and test a method on a study."""

from typing import Any

from hfcn.pipeline.cli.configs import EXECUTION_KEYS, read_config, take_option
from hfcn.pipeline.cli.execution import take_execution
from hfcn.pipeline.cli.results import print_metrics
from hfcn.pipeline.execution.allocator import lasting_imports
from hfcn.pipeline.io.files import read_json
from hfcn.pipeline.methods.registry import DEFAULT_METHOD, method_part, presets


def parse(arguments: list[str]) -> dict[str, Any]:
    """Give every setting's value, once presets, files and options are laid over the defaults."""
    names, options = take_option(arguments, "--config", "-c")
    configs = [(name, read_config(name)) for name in names]
    configs = [(name, {key: config[key] for key in config if key not in EXECUTION_KEYS}) for name, config in configs]
    methods = [DEFAULT_METHOD, *(config["method"] for _, config in configs if "method" in config)]
    methods += take_option(options, "--method")[0]

    from hfcn.pipeline.cli.lightning_cli import TrainCLI  # Slow, so a wrong preset is refused first.

    layers = []
    for name, config in configs:
        layers.append((name, config))
        if name in presets() and (part := method_part(name, str(methods[-1]))).exists():
            layers.append((name, read_config(str(part))))
    return TrainCLI(str(methods[-1]), layers, options).values


def run(arguments: list[str]) -> int:
    execution, arguments = take_execution("train", arguments)
    with lasting_imports():
        values = parse(arguments)

        from hfcn.pipeline.methods.settings import TrainSettings
        from hfcn.pipeline.workflows.train import train

    study, name, tracking_uri = (values.pop(key) for key in ("study", "name", "tracking_uri"))
    finished = train(study, TrainSettings(**values), name=name, tracking_uri=tracking_uri, **execution)
    print_metrics(read_json(finished.metrics))
    print(f"Results: {finished.root}\nReport:  {finished.report}")
    return 0
