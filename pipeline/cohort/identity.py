"""Recognise one person under two names."""

import re
from collections.abc import Iterable

import pandas as pd

from hfcn.pipeline.errors import InputError
from hfcn.pipeline.study.scan_files import bids_name


def public_id(participant_id: str) -> str | None:
    """Recognise the ids that hold across studies: the simulator's, and ADNI's or OASIS's in any spelling."""
    text = participant_id.casefold().removeprefix("sub-")
    if adni := re.match(r"(?:adni)?[ _-]?\d{3}[ _-]?s[ _-]?(\d{4,5})(?!\d)", text):
        return f"ADNI {int(adni[1])}"
    if roster := re.fullmatch(r"rid (\d{1,5})", text):  # As a table without PTID is read.
        return f"ADNI {int(roster[1])}"
    if oasis := re.match(r"oas(?:is)?[ _-]?([1-4])[ _-]?(\d{4})(?!\d)", text):
        return f"OASIS-{oasis[1]} {int(oasis[2])}"
    if simulated := re.fullmatch(r"sim(\d+)n(\d{5})", text):  # One seed and number are one anatomy, in any class.
        return f"simulated {int(simulated[1])} {int(simulated[2])}"
    return None


def require_one_spelling(scans: Iterable[tuple[str, str]]) -> None:
    """Refuse participant and session ids that could put one person on two sides, or two scans in one folder."""
    people: dict[str, str] = {}
    visits: dict[tuple[str, str], str] = {}
    for person, session in scans:
        first_person = people.setdefault(
            public_id(person) or bids_name("sub", person.casefold().partition("_ses-")[0]), person
        )
        first_session = visits.setdefault((person, bids_name("ses", session.casefold())), session)
        for first, second in ((first_person, person), (first_session, session)):
            if first != second:
                raise InputError(
                    f'"{first}" and "{second}" look like one id. Spell them alike, with any visit in session_id.'
                )


def require_no_twins(people: pd.DataFrame) -> None:
    """Refuse two people who share an image."""
    images = _images(people).drop_duplicates()
    for _, twins in images[images.duplicated("content", keep=False)].groupby("content")["participant_id"]:
        raise twins_error(twins.iloc[0], twins.iloc[1])


def twins_error(one: str, other: str) -> InputError:
    return InputError(
        f'"{one}" and "{other}" have the same image or features, so one person would count as two. '
        "Correct the table, clear one of their labels, or fail one's scan with --overrule, and read them in again."
    )


def people_among(fitted: pd.DataFrame, scored: pd.DataFrame) -> list[str]:
    """Name those of `scored` who are in `fitted`, which may be of another study, by public id or by image."""
    seen_ids = {known for person in fitted["participant_id"] if (known := public_id(person))}
    images, seen_images = _images(scored), _images(fitted)["content"].dropna()
    same = images["content"].isin(seen_images) | images["participant_id"].map(public_id).isin(seen_ids)
    return images.loc[same, "participant_id"].unique().tolist()


def require_no_overlap(fitted: pd.DataFrame, scored: pd.DataFrame) -> None:
    """Refuse to score people of another study whom a model has seen."""
    if seen := people_among(fitted, scored):
        raise InputError(
            f"the run was trained or validated on {len(seen)} of these people, such as {', '.join(seen[:3])}. "
            "Evaluate on a study without them."
        )


def _images(people: pd.DataFrame) -> pd.DataFrame:
    """Give a row for each of the hashes in a person's `content`, or one with NaN if there is none."""
    return (
        people[["participant_id"]].assign(content=people["content"].str.split()).explode("content", ignore_index=True)
    )
