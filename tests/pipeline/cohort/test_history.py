import datetime

from hypothesis import given
from hypothesis import strategies as st

from hfcn.pipeline.cohort.downloads.records import person_key
from hfcn.pipeline.cohort.history import Diagnosis, label
from hfcn.pipeline.cohort.settings import CohortRules
from hfcn.pipeline.io.dates import read_dates

histories = st.dictionaries(st.integers(1, 20).map(lambda n: 6 * n), st.sampled_from("NMMMMDD"), max_size=6)


def labelled(history, first="M", **rules):
    states = {"N": "NC", "M": "MCI", "D": "AD"}
    later = [Diagnosis(month, states[state], "") for month, state in sorted(history.items())]
    return label(Diagnosis(0, states[first], ""), later, CohortRules(**rules))[0]


@given(histories)
def test_a_label_follows_the_papers_words(history):
    course = "".join(state for _, state in sorted(history.items()))
    always_mci = set(course) == {"M"}
    converted_for_good = set(course.lstrip("M")) == {"D"} and any(history.get(month) == "D" for month in range(37))
    assert labelled(history) == ("sMCI" if always_mci else "pMCI" if converted_for_good else "MCI")
    assert (labelled(history, "N"), labelled(history, "D")) == ("NC", "AD")


@given(histories, st.integers(1, 100), st.integers(0, 50))
def test_a_longer_horizon_only_adds_converters(history, horizon, more):
    short, long = (labelled(history, horizon_months=months) for months in (horizon, horizon + more))
    assert short == long or (short, long) == ("MCI", "pMCI")


@given(st.integers(1, 999), st.integers(1, 99_999), st.integers(1, 99_999))
def test_an_adni_id_is_one_person_in_every_spelling_and_no_other(site, rid, other):
    spellings = [f"{site:03}_S_{rid:04}", f"sub-ADNI{site:03}S{rid:04}", f"{site:03}_s_{rid:04}"]
    assert len(set(map(person_key, spellings))) == 1
    assert (person_key(f"{site:03}_S_{other:04}") == person_key(spellings[0])) == (other == rid)


@given(
    st.lists(st.dates(datetime.date(1990, 1, 1), datetime.date(2050, 1, 1))),
    st.sampled_from(["%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%y", "%d-%m-%Y %H:%M", "%d%b%Y", "%d %B %Y", "serial"]),
)
def test_a_column_of_dates_is_read_in_any_spelling_that_one_date_settles(dates, pattern):
    dates = [*dates, datetime.date(2007, 3, 14)]
    texts = [
        str((date - datetime.date(1899, 12, 30)).days) if pattern == "serial" else date.strftime(pattern)
        for date in dates
    ]
    assert list(read_dates(dict(enumerate(texts)), "", "").values()) == [date.toordinal() for date in dates]
