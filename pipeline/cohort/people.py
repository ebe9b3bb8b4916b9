"""The people that a task can use."""

from dataclasses import dataclass

import pandas as pd

from hfcn.pipeline.cohort.classes import Classes
from hfcn.pipeline.cohort.identity import people_among, require_no_twins, twins_error
from hfcn.pipeline.cohort.visits import baseline_scans
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.io.tables import blank_if_missing, find_column, read_table
from hfcn.pipeline.study.layout import SCAN_KEY, Study

DESCRIBING = ["age", "sex", "site", "field_strength", "simulated"]
_PAIR = ["participant_id", "other_participant_id"]


@dataclass(frozen=True)
class Needs:
    """What a method asks of a person.

    Attributes:
        scans: A T1 that passed preprocessing.
        features: For each scan that has any, the modalities that it `lacks`, and the `content` of the rest.
        unlabelled: Take those who are in no class, too.
        later: List people's later scans, too.
    """

    scans: bool = True
    features: pd.DataFrame | None = None
    unlabelled: bool = False
    later: bool = False


@dataclass(frozen=True)
class Selection:
    """One scan for each usable person, and a sentence for each group that was left out.

    Attributes:
        people: `label` is the target column's text and `diagnosis` its class; `content` identifies their images.
        others: Like `people`, those who are in no class, if they were asked for.
        later: If they were asked for, the later scans of `people` from visits at which they were still in their class.
        target: The cohort's own spelling of the target column.
    """

    people: pd.DataFrame
    others: pd.DataFrame
    later: pd.DataFrame
    target: str
    notes: list[str]


def select_people(study: Study, target: str, classes: Classes, needs: Needs, *, every_class: bool = True) -> Selection:
    """Take each person's baseline scan, if it has what is needed and its label is in a class."""
    cohort = study.read_cohort()
    target = find_column(cohort, target, str(study.cohort))
    baseline = baseline_scans(cohort)
    labels = blank_if_missing(baseline[target])
    if every_class:
        classes.require_in(labels, target)
    people = baseline[[*SCAN_KEY, *baseline.columns.intersection(DESCRIBING)]]
    people = _with_scans(study, people.assign(label=labels, diagnosis=labels.map(classes.of)), baseline["t1"], needs)
    if needs.features is not None:
        people = _with_features(people, needs.features)
    outside = people["diagnosis"] == ""
    if not needs.unlabelled:
        people.loc[outside, "why"] = "in no class"
    usable = people["why"] == ""
    notes = [f"Left out, {why}: {counted(rows['label'])}." for why, rows in people[~usable].groupby("why", sort=False)]
    used, others = (people[usable & rows].drop(columns="why").reset_index(drop=True) for rows in (~outside, outside))
    later = _later_scans(study, cohort if needs.later else cohort[:0], target, classes, used)
    if count := len(cohort) - len(baseline):
        notes.append(f"Scans {'that are' if needs.later else 'left out, as they are'} not a person's first: {count}.")
    if used.empty:
        raise InputError(" ".join([f"nobody usable in {study.root} is in {' or '.join(classes.names)}.", *notes]))
    require_no_twins(used)
    pairs = read_table(study.duplicates, [*_PAIR, "kind"]) if study.duplicates.exists() else None
    if pairs is not None:
        notes += _rescans(pairs, people[people["label"] != ""])
    if (repeated := others["participant_id"].isin(_seen_twice(used, others, pairs))).any():
        names = ", ".join(others.loc[repeated, "participant_id"])
        notes.append(f"Left out, as they seem to be someone else under another id: {names}.")
    if len(overruled := pd.concat([people[~outside], later]).query("overruled != ''")):
        verdicts = "; ".join(f"{scan.participant_id} {scan.overruled}" for scan in overruled.itertuples())
        notes.append(f"The quality check was overruled: {verdicts}.")
    return Selection(used, others[~repeated], later, target, notes)


def _later_scans(study: Study, cohort: pd.DataFrame, target: str, classes: Classes, used: pd.DataFrame) -> pd.DataFrame:
    """Another target may hold one value a person, and hide a conversion. So then the diagnosis must stay, too."""
    visits = cohort[[*SCAN_KEY, "t1"]].assign(
        diagnosis=blank_if_missing(cohort[target]).map(classes.of).astype(str),
        state=cohort["diagnosis"].str.casefold() if "diagnosis" in cohort and target != "diagnosis" else "",
    )
    first = visits.merge(used[SCAN_KEY]).drop(columns="t1").rename(columns={"session_id": "first"})
    visits = visits.merge(first)
    visits = visits[visits["session_id"] != visits["first"]].sort_values(SCAN_KEY, ignore_index=True)
    scans = _with_scans(study, visits, visits["t1"], Needs(scans=not visits.empty))
    return scans.loc[scans["why"] == "", [*SCAN_KEY, "diagnosis", "overruled", "registration", "content"]]


def _with_scans(study: Study, people: pd.DataFrame, t1: pd.Series, needs: Needs) -> pd.DataFrame:
    """Add what `scans.tsv` knows, and `why` someone cannot be used."""
    if not study.scans.exists():
        if needs.scans and (t1 == "").all():
            raise InputError(f"{study.root} has tables, but no scans. Choose a method for tables: --config mpfr")
        if needs.scans:
            raise InputError(f"the scans of {study.root} are not preprocessed yet. Run: hfcn preprocess")
        return people.assign(overruled="", registration="", content="", why="")
    scans = study.read_scans()
    people = people.merge(scans[[*SCAN_KEY, "status", "overruled", "registration"]], on=SCAN_KEY, how="left")
    people["content"] = people["participant_id"].map(scans.groupby("participant_id")["content"].agg(" ".join))
    people = people.fillna("")
    status = people.pop("status")
    if not needs.scans:
        return people.assign(overruled="", registration="", why="")
    if waiting := ((status == "") & (t1 != "")).sum():
        raise InputError(f"{waiting} scans of {study.root} are not preprocessed yet. Repeat the preprocess command.")
    reasons = {"ok": "", "failed": "as their scan failed preprocessing", "": "as they have no scan"}
    return people.assign(why=status.map(reasons))


def _with_features(people: pd.DataFrame, features: pd.DataFrame) -> pd.DataFrame:
    own = features.reindex(pd.MultiIndex.from_frame(people[SCAN_KEY])).set_axis(people.index)
    lacks = own["lacks"].fillna("any features")
    why = people["why"].mask((people["why"] == "") & (lacks != ""), "without " + lacks)
    return people.assign(why=why, content=(people["content"] + " " + own["content"].fillna("")).str.strip())


def _rescans(pairs: pd.DataFrame, labelled: pd.DataFrame) -> list[str]:
    """Refuse one image under two ids, and name likely rescans. Any label counts: another task may go on from this."""
    pairs = pairs[pairs[_PAIR].isin(set(labelled["participant_id"])).all(axis=1)]
    for pair in pairs[pairs["kind"] == "same image"].itertuples():
        raise twins_error(pair.participant_id, pair.other_participant_id)
    names = "; ".join(
        dict.fromkeys(f"{pair.participant_id} and {pair.other_participant_id}" for pair in pairs.itertuples())
    )
    return [f"Likely one person under two ids, which would flatter the scores: {names}."] if names else []


def _seen_twice(used: pd.DataFrame, others: pd.DataFrame, pairs: pd.DataFrame | None) -> set[str]:
    """Name those of `others` who would bring someone of `used`, who may be tested, into training."""
    twice = set(people_among(used, others))
    if pairs is not None:
        twice.update(pairs.loc[pairs[_PAIR].isin(set(used["participant_id"])).any(axis=1), _PAIR].to_numpy().ravel())
    return twice


def once_each(people: pd.DataFrame, side: str) -> pd.DataFrame:
    """Give the rows of one side. Someone whom a user's split puts there in several folds counts in the first."""
    return people[people["split"] == side].drop_duplicates("participant_id")


def counted(labels: pd.Series) -> str:
    return ", ".join(f"{count} {label or 'unlabelled'}" for label, count in labels.value_counts().items())
