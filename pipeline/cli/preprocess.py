"""Strip, correct and register the scans of a download or a cohort table into a study."""

from hfcn.pipeline.cli.cohort import add_cohort_options, cohort_options
from hfcn.pipeline.cli.execution import add_execution_options, take_execution
from hfcn.pipeline.cli.parser import parser_for
from hfcn.pipeline.preprocess.settings import Registration

_FAILURES_SHOWN = 20


def run(arguments: list[str]) -> int:
    parser = parser_for("preprocess", __doc__)
    add_cohort_options(parser)
    parser.add_argument("--overrule", help="A table of participant_id and qc (pass or fail) that wins over the check.")
    add_execution_options(parser, "Scans to work on at once; one a core if memory allows.")
    parser.add_argument("--template", help="A skull-stripped image to align to, in place of Colin27.")
    parser.add_argument(
        "--aligned", type=bool, default=False, help="The scans are already stripped and aligned to the template."
    )
    parser.add_class_arguments(Registration, "registration")
    execution, arguments = take_execution("preprocess", arguments)
    options = parser.parse(arguments)
    registration = Registration(**options.registration.as_dict())

    from hfcn.pipeline.io.tables import read_table
    from hfcn.pipeline.reports.qc import duplicate_sentences, failures_by_group
    from hfcn.pipeline.workflows.preprocess import preprocess

    result = preprocess(
        options.data,
        options.study,
        **cohort_options(options),
        overrule=options.overrule,
        **execution,
        registration=registration,
        template=options.template,
        aligned=options.aligned,
    )
    failed = result.scans[result.scans["status"] == "failed"]
    for scan in failed[:_FAILURES_SHOWN].itertuples():
        print(f"failed: {scan.participant_id} {scan.session_id}".rstrip() + f": {scan.reason}")
    for sentence in failures_by_group(result.study.read_cohort(), result.scans):
        print(sentence)
    for sentence in duplicate_sentences(read_table(result.study.duplicates, ["kind"]))[:_FAILURES_SHOWN]:
        print(f"One person under two ids? {sentence}")
    print(f"{len(result.scans) - len(failed)} scans passed and {len(failed)} failed; {result.processed} processed now.")
    print(f"Every scan: {result.study.scans}\nCheck the alignments: {result.study.qc_page}")
    return 3 if len(failed) else 0
