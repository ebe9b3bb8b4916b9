"""LightningCLI as a parser only. A stock one would build a LightningModule before any location is known."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import yaml
from jsonargparse import Namespace
from pytorch_lightning import Trainer
from pytorch_lightning.cli import LightningArgumentParser, LightningCLI

from hfcn.pipeline.cli.execution import add_execution_options
from hfcn.pipeline.cli.parser import Parser
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.io.nested import flattened
from hfcn.pipeline.methods.registry import method_class, presets
from hfcn.pipeline.methods.search_space import Search
from hfcn.pipeline.methods.settings import TrainSettings
from hfcn.pipeline.methods.trainers import NOT_OFFERED


class _Parser(Parser, LightningArgumentParser):
    pass


class TrainCLI(LightningCLI):
    """Lays options over configs, and leaves the result in `values`.

    Args:
        method: Picks the settings behind `--model.*` and `--data.*`.
        configs: Each one's name and content; later ones win.
        options: The rest of the command line, which wins over all configs.
    """

    values: dict[str, Any]

    def __init__(self, method: str, configs: Sequence[tuple[str, Mapping[str, Any]]], options: Sequence[str]) -> None:
        self._method, self._configs, self._options = method_class(method), configs, options
        super().__init__(
            args=list(options),
            run=False,
            parser_class=_Parser,
            parser_kwargs={"prog": "hfcn train", "description": "Train and test a method.", "allow_abbrev": False},
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
        )

    def add_default_arguments_to_parser(self, parser: Any) -> None:
        config = next(action for action in parser._actions if action.dest == "config")
        config.help = f"A preset ({', '.join(presets())}) or a YAML file. Repeat it; later ones win."
        parser.add_argument("--study", type=str, default="study", help="The study's folder.")
        parser.add_argument(
            "--name", type=str | None, help="The run's folder in STUDY/runs; by default made from its settings."
        )
        parser.add_argument(
            "--tracking_uri", type=str | None, help="An MLflow server, in place of the study's own database."
        )
        if {"-h", "--help"} & set(self._options):  # They are parsed before this parser sees anything.
            add_execution_options(
                parser, "Folds or trials at once, each on its own devices; by default 1.", config=False
            )

    def add_core_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_class_arguments(TrainSettings, skip={"search", "model", "data", "trainer"}, instantiate=False)
        parser.add_class_arguments(Search, "search")
        parser.add_class_arguments(self._method.Model, "model")
        parser.add_class_arguments(self._method.Data, "data")
        parser.add_class_arguments(Trainer, "trainer", fail_untyped=False, instantiate=False, skip=set(NOT_OFFERED))
        parser.set_defaults({"trainer.devices": 1})

    def parse_arguments(self, parser: Any, args: Any) -> None:
        defaults = parser.get_defaults()
        for name, config in self._configs:
            settings = flattened(config)
            parser.require_known([f"--{key}" for key in settings], where=name)
            for key in settings:
                if isinstance(defaults.get(key), Namespace):
                    raise InputError(f'{name}: "{key}" needs settings indented under it.')
        self.config = parser.parse(
            [*(f"--config={json.dumps(config, default=str)}" for _, config in self._configs), *args]
        )

    def _set_seed(self) -> None:
        """Leave seeding to the workers."""

    def instantiate_classes(self) -> None:
        self.values = yaml.safe_load(self.parser.dump(self.config, skip_unset=False))
        defaults = flattened(self.parser.get_defaults().as_dict())
        for key, value in flattened(self.values).items():
            if value is None and defaults.get(key) is not None:
                raise InputError(f"--{key} needs a value.")
