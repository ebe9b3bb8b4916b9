"""Say what is done in a study, what is running, what failed and why, and which command continues it."""

from hfcn.pipeline.cli.parser import parser_for


def run(arguments: list[str]) -> int:
    parser = parser_for("status", __doc__)
    parser.add_argument("--study", default="study", help="The study's folder.")
    parser.add_argument("--tracking_uri", help="The runs' MLflow server, in which to mark those that were killed.")
    options = parser.parse(arguments)

    from hfcn.pipeline.workflows.status import status

    steps = status(options.study, tracking_uri=options.tracking_uri)
    for step in steps:
        print(f"{step.state:<9}{step.name}" + (f": {step.summary}" if step.summary else ""))
        for line in [*step.details, *([f"To continue: {step.command}"] if step.command else [])]:
            print(f"{'':<11}{line}")
    if not steps:
        print("The study is empty.")
    return 0
