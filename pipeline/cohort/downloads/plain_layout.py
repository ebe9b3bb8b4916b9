"""A plain folder: scans are matched to the people of its table by the ids in their paths."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from hfcn.pipeline.cohort.downloads.files import IMAGE_ENDING, Listing, looks_like_dicom, other_half
from hfcn.pipeline.cohort.downloads.records import Person, Scan, Tables, Unused
from hfcn.pipeline.io.series_names import is_other_than_t1, t1_rank

_LONGEST_ID_WORDS = 6
_BEFORE_ID = {"sub", "subj", "subject", "participant", "patient", "id", "t1", "t1w", "mprage"}
_BEFORE_SESSION = {"ses", "session", "visit"}


def plain_scans(root: Path, listing: Listing, tables: Tables) -> Iterator[Scan | Unused]:
    people: dict[str, list[Person]] = {}
    for person in tables.people.values():
        people.setdefault(" ".join(_words(person.participant_id.casefold().removeprefix("sub-"))), []).append(person)
    dicom_folders = set()
    for folder, names in listing.items():
        images = [folder / name for name in names if IMAGE_ENDING.search(name)]
        is_dicom = not images and any(map(looks_like_dicom, names))
        for path in [folder] if is_dicom else images:
            parts = [IMAGE_ENDING.sub("", part) for part in path.relative_to(root).parts]
            matches = _named_in(parts, people, _BEFORE_ID)
            if len(named := [person for name in matches for person in people[name]]) != 1:
                ids = ", ".join(person.participant_id for person in named)
                yield Unused(
                    "",
                    "",
                    path,
                    f"its path names several people: {ids}" if ids else "its path names nobody in the table",
                )
                continue
            visits = {" ".join(_words(text.removeprefix("ses-"))): key for key, text in named[0].session_ids.items()}
            sessions = _named_in(parts, visits, _BEFORE_SESSION)
            candidates = [visits[name] for name in (visits if len(visits) == 1 else sessions)]
            session = named[0].session_ids.get(candidates[0], "") if len(candidates) == 1 else ""
            person_id, depth = named[0].participant_id, max([*matches.values(), *sessions.values()])
            if len(visits) > 1 and not session:
                yield Unused(person_id, "", path, "its path does not name one of the person's sessions")
            elif is_dicom:  # All of the person's series together: their headers tell which is the T1.
                if (whole := root.joinpath(*path.relative_to(root).parts[: depth + 1])) not in dicom_folders:
                    dicom_folders.add(whole)
                    yield Scan(person_id, whole, "DICOM", (2,), session)
            elif is_other_than_t1(rest := _without(" ".join(parts), [*matches, *sessions, *_classes(parts[:depth])])):
                yield Unused(person_id, session, path, f"not named as a T1: {path.relative_to(root)}")
            else:
                yield Scan(person_id, path, path.name, (t1_rank(rest) is None,), session, sidecars=other_half(path))


def _classes(folders: list[str]) -> list[str]:
    """Above a person, a folder named PD holds Parkinson's disease."""
    return [folder.casefold() for folder in folders if folder.casefold() == "pd"]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def _without(text: str, names: list[str]) -> str:
    """Take ids out of a path: PD_07 is a person, not a proton-density scan."""
    text = f" {' '.join(_words(text))} "
    for name in names:
        text = text.replace(f" {name} ", " ")
    return text


def _named_in(parts: list[str], names: Collection[str], before_number: set[str]) -> dict[str, int]:
    """Find the names that stand in a path as whole words, with the first part that holds each.

    A name that is only part of a longer one is not found. A mere number must start its part, or follow one of
    `before_number`: run-1 is not person 1.
    """
    found: dict[str, int] = {}
    for depth, words in enumerate(map(_words, parts)):
        start = 0
        while start < len(words):
            stops = range(min(start + _LONGEST_ID_WORDS, len(words)), start, -1)
            stop = next((stop for stop in stops if " ".join(words[start:stop]) in names), None)
            if stop and start and "".join(words[start:stop]).isdecimal() and words[start - 1] not in before_number:
                stop = None
            if stop:
                found.setdefault(" ".join(words[start:stop]), depth)
            start = stop or start + 1
    return found
