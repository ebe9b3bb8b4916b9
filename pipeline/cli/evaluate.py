"""Apply a finished run, unchanged, to another study."""

from hfcn.pipeline.cli.parser import parser_for
from hfcn.pipeline.cli.results import print_metrics
from hfcn.pipeline.execution.allocator import keep_freed_memory, lasting_imports


def run(arguments: list[str]) -> int:
    parser = parser_for("evaluate", __doc__)
    parser.add_argument("run", help="A finished run's folder.")
    parser.add_argument("--study", required=True, help="A preprocessed study of other people.")
    parser.add_argument("--out", required=True, help="A new folder for predictions.tsv and metrics.json.")
    options = parser.parse(arguments)

    with lasting_imports():
        from hfcn.pipeline.workflows.evaluate import evaluate

    keep_freed_memory()
    print_metrics(evaluate(options.run, options.study, options.out))
    print(f"Results: {options.out}")
    return 0
