"""Read a download into a study's cohort, and say who is in, who is out and why. No image is processed."""

from typing import Any, Literal

from hfcn.pipeline.cli.parser import Parser, parser_for
from hfcn.pipeline.cohort.settings import CohortRules


def add_cohort_options(parser: Parser) -> None:
    parser.add_argument(
        "data", help="An ADNI, OASIS, BIDS or CAPS folder, a folder of scans with a table, or a cohort table."
    )
    parser.add_argument("--study", default="study", help="The study's folder, made if it is new.")
    parser.add_argument(
        "--labels", action="append", help="A label table, or a folder of them, outside DATA. It repeats."
    )
    parser.add_argument(
        "--sessions",
        type=Literal["baseline", "all"],
        default="baseline",
        help="Which of a download's scans to take. Runs use each person's first.",
    )
    parser.add_class_arguments(CohortRules, "cohort")


def cohort_options(options: Any) -> dict[str, Any]:
    return {
        "labels": options.labels or [],
        "sessions": options.sessions,
        "rules": CohortRules(**options.cohort.as_dict()),
    }


def run(arguments: list[str]) -> int:
    parser = parser_for("cohort", __doc__)
    add_cohort_options(parser)
    options = parser.parse(arguments)

    from hfcn.pipeline.cohort.exclusions import read_exclusions
    from hfcn.pipeline.cohort.visits import baseline_scans
    from hfcn.pipeline.reports.cohort import exclusions_table, table_one
    from hfcn.pipeline.reports.wording import aligned_text
    from hfcn.pipeline.workflows.cohort import cohort

    result = cohort(options.data, options.study, **cohort_options(options))
    for table in (table_one(baseline_scans(result.scans)), exclusions_table(read_exclusions(result.study))):
        if table[1:]:
            print(f"\n{aligned_text(table)}")
    print(f"\nEvery scan and its label's source: {result.study.cohort}\nEverything left out: {result.study.excluded}")
    return 0
