"""Measure regional features in a study's scans, or take them from tables."""

from hfcn.pipeline.cli.execution import add_execution_options, take_execution
from hfcn.pipeline.cli.parser import parser_for
from hfcn.pipeline.cohort.settings import CohortRules
from hfcn.pipeline.features.settings import Measurement

_FAILURES_SHOWN = 20


def run(arguments: list[str]) -> int:
    parser = parser_for("features", __doc__)
    parser.add_argument("--study", default="study", help="The study's folder. Tables make it if it is new.")
    parser.add_argument(
        "--table", action="append", help="A table of one modality's features, as FILE or NAME=FILE. It repeats."
    )
    parser.add_argument(
        "--labels", action="append", help="A table of diagnoses or biomarkers, or a folder. It repeats."
    )
    add_execution_options(parser, "Scans to work on at once; one a core if memory allows.")
    measuring = parser.add_class_arguments(Measurement, instantiate=False)
    parser.add_class_arguments(CohortRules, "cohort")
    execution, arguments = take_execution("features", arguments)
    options = parser.parse(arguments)

    from hfcn.pipeline.features.store import modality_names, read_about, read_modality
    from hfcn.pipeline.workflows.features import features

    result = features(
        options.study,
        tables=options.table or [],
        labels=options.labels or [],
        rules=CohortRules(**options.cohort.as_dict()),
        measurement=Measurement(**{name: options[name] for name in measuring}),
        **execution,
    )
    study, people = result.study, []
    for name in modality_names(study):
        values = read_modality(study, name)
        people.append(set(values.index.get_level_values(0)))
        about = read_about(study, name)
        count = len(values.columns.difference(list(about.left_out)))
        print(f"{name}: {count} features of {len(people[-1])} people. {about.left_out_sentence(name)}".rstrip())
    if len(people) > 1:
        print(f"People with every modality: {len(set.intersection(*people))}.")
    print(f"Features: {study.features}\nEverything left out: {study.excluded}")
    if result.measured is None:
        return 0
    for scan in result.measured.failed[:_FAILURES_SHOWN].itertuples():
        print(f"failed: {scan.modality} of {scan.participant_id} {scan.session_id}".rstrip() + f": {scan.reason}")
    print(f"{result.measured.processed} scans measured now; {len(result.measured.failed)} failed.")
    if result.measured.page:
        print(f"Check the PET alignments: {result.measured.page}")
    return 3 if len(result.measured.failed) else 0
