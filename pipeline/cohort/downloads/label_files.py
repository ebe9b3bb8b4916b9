"""Decide which files may be label tables: those in a download, and those of `--labels`."""

from collections.abc import Sequence
from pathlib import Path

from hfcn.pipeline.cohort.downloads.files import files_ending, list_files, without_bids_extras
from hfcn.pipeline.cohort.downloads.records import Tables
from hfcn.pipeline.cohort.downloads.tables import SUFFIXES, read_tables
from hfcn.pipeline.errors import InputError


def read_labels(found: Sequence[Path], labels: Sequence[Path], *, any_table: bool) -> tuple[Tables, dict[Path, str]]:
    """Read the tables that are recognised, and name the kind of each.

    Args:
        found: The tables in the download.
        labels: Tables or folders that the user named. A named table must be recognised.
        any_table: Any of `found` may be a list of people, whatever its name.
    """
    named = [path.resolve() for path in labels if not path.is_dir()]
    folders = [path.resolve() for path in labels if path.is_dir()]
    inside = [
        path for root in folders for path in files_ending(without_bids_extras(root, list_files(root, [])), SUFFIXES)
    ]
    chosen = {*named, *(found if any_table else ())}

    def general(path: Path) -> bool:
        return path in chosen or path.stem.casefold() == "participants" or path.stem.endswith("_sessions")

    # BIDS has a table of files or events beside nearly every scan.
    paths = [
        path for path in dict.fromkeys([*found, *inside, *named]) if general(path) or not path.name.startswith("sub-")
    ]
    tables, kinds = read_tables(paths, general=general)
    for path in (path for path in named if path not in kinds):
        raise InputError(f"--labels {path} has the columns of no known table. Your own needs participant_id.")
    return tables, kinds


def labels_sentence(kinds: dict[Path, str]) -> str:
    names = [f"{path.name} ({kind})" for path, kind in kinds.items() if not path.stem.endswith("_sessions")]
    names += [f"{len(kinds) - len(names)} sessions files"] * (len(kinds) > len(names))
    return f"Labels from: {', '.join(names)}." if names else "No label table was found. Name one with --labels."
