"""Score new scans with a trained model, and write a page and maps for each."""

from hfcn.pipeline.cli.configs import take_option
from hfcn.pipeline.cli.execution import add_execution_options, take_execution
from hfcn.pipeline.cli.parser import parser_for
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.execution.allocator import keep_freed_memory, lasting_imports

_SCANS_SHOWN = 20


def run(arguments: list[str]) -> int:
    parser = parser_for("predict", __doc__)
    parser.add_argument("model", help="A model's folder, or a finished run's.")
    parser.add_argument("scans", nargs="*", help="T1 files, DICOM folders, or cohort tables.")
    parser.add_argument("--out", required=True, help="The folder for the results.")
    parser.add_argument("--table", action="append", help="Features that the model takes from a table. It repeats.")
    parser.add_argument("--labels", action="append", help="A table of diagnoses and ages. It repeats.")
    parser.add_argument(
        "--prevalence", help="The share of patients to assume, such as 0.1 or 10%%; or one for each class."
    )
    add_execution_options(parser, "Scans to preprocess at once; one a core if memory allows.")
    execution, arguments = take_execution("predict", arguments)
    options = parser.parse(_scans_first(arguments))
    prevalence = None if options.prevalence is None else _shares(options.prevalence)

    from hfcn.pipeline.cli.results import print_metrics

    with lasting_imports():
        from hfcn.pipeline.workflows.predict import predict

    keep_freed_memory()
    result = predict(
        options.model,
        options.scans or [],
        options.out,
        tables=options.table or [],
        labels=options.labels or [],
        prevalence=prevalence,
        **execution,
    )
    table, failed = result.scans, result.scans["reason"] != ""
    column = table.filter(regex="^p_").columns[-1]
    for scan in table.loc[failed.sort_values(ascending=False, kind="stable").index[:_SCANS_SHOWN]].to_dict("records"):
        answer = f"{scan['predicted']}, {column} = {scan[column]:.3f}. {scan['cautions']}"
        name = f"{scan['participant_id']} {scan['session_id']}".strip()
        print(f"failed: {name}: {scan['reason']}" if scan["reason"] else f"{name}: {answer.strip()}")
    if result.metrics:
        print_metrics(result.metrics)
    if "simulated" in table:
        print("SIMULATED: the scans, or those that the model was trained on. This says nothing of real patients.")
    print(f"{len(table) - failed.sum()} scored and {failed.sum()} failed. {result.assumption}")
    print(f"Table: {result.batch.predictions}\nPages: {result.batch.index}")
    return 3 if failed.any() else 0


def _scans_first(arguments: list[str]) -> list[str]:
    """argparse takes no further scan once it has met an option."""
    options = []
    for name in ("--out", "--table", "--labels", "--prevalence"):
        values, arguments = take_option(arguments, name)
        options += [f"{name}={value}" for value in values]
    return [*arguments, *options]


def _shares(text: str) -> list[float]:
    try:
        return [float(part.strip(" %")) / (100 if "%" in part else 1) for part in text.strip("[]").split(",")]
    except ValueError:
        raise InputError(f'--prevalence takes a share such as 0.1 or 10%, not "{text}".') from None
