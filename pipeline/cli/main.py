"""The `hfcn` command. A subcommand's module is imported only when it is called, so `--help` is instant."""

import importlib
import io
import signal
import sys
from collections.abc import Sequence

from hfcn.pipeline.errors import HfcnError, error_text, unknown
from hfcn.pipeline.execution.signals import exit_on_sigterm

COMMANDS = {
    "simulate": "Make a cohort of simulated heads with known atrophy.",
    "cohort": "Read a download, and say who is in, who is out and why.",
    "preprocess": "Strip, correct and register the scans of a download into a study.",
    "features": "Measure regional features in a study's scans, or take them from tables.",
    "train": "Train and test a method on a study.",
    "predict": "Score new scans with a trained model, and write a page for each.",
    "evaluate": "Apply a finished run to another study.",
    "compare": "Set finished runs side by side, and test their differences.",
    "experiment": "Make a table or figure of the papers, or of your own.",
    "score": "Print the metrics of a predictions table.",
    "status": "Say what is done, running or failed in a study, and how to continue.",
    "ui": "Serve MLflow for a study, on this machine only.",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command. Exit status: 0 done, 1 failed, 2 wrong call or input, 3 finished but some scans failed."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    exit_on_sigterm()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # As stderr does, where the locale lacks a character.
    try:
        return _dispatch(arguments)
    except HfcnError as error:
        print(f"error: {error}", file=sys.stderr)
        return error.exit_status
    except OSError as error:
        print(f"error: {error_text(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nStopped. Finished work is kept; the same command continues it.", file=sys.stderr)
        return 128 + signal.SIGINT


def _dispatch(arguments: list[str]) -> int:
    if not arguments or arguments[0] in ("-h", "--help"):
        print("usage: hfcn COMMAND [--help] ...\n\nDiagnose Alzheimer's disease from brain scans.\n")
        print(*(f"  {name:<12}{summary}" for name, summary in COMMANDS.items()), sep="\n")
        return 0 if arguments else 2
    command, *rest = arguments
    if command == "--version":
        print(importlib.import_module("importlib.metadata").version("hfcn"))
        return 0
    if command not in COMMANDS:
        raise unknown("command", command, COMMANDS)
    importlib.import_module("hfcn.pipeline.execution.attempts").note_command(arguments)
    return importlib.import_module(f"hfcn.pipeline.cli.{command}").run(rest)
