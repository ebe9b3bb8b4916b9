"""Make a cohort of simulated heads with known atrophy."""

from hfcn.pipeline.cli.configs import take_option
from hfcn.pipeline.cli.parser import parser_for
from hfcn.pipeline.workflows.simulate import simulate


def run(arguments: list[str]) -> int:
    parser = parser_for("simulate", __doc__)
    parser.add_argument("out", help="A new or empty folder.")
    parser.add_function_arguments(simulate, skip={"out", "places"})
    parser.add_argument(
        "--place", help="Where patients lose tissue: x,y,z in template millimetres, or an AAL name. It repeats."
    )
    places, others = take_option(arguments, "--place")  # argparse would take -28,-20,-14 for an option.
    options = parser.parse(others)
    del options.place
    print(f"Simulated {options.subjects} people: {simulate(**options.as_dict(), places=places)}")
    return 0
