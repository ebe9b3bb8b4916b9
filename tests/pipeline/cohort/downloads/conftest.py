import pytest

from hfcn.pipeline.cohort.downloads.read import read_download
from hfcn.pipeline.cohort.settings import CohortRules


@pytest.fixture
def read(tmp_path):
    """Read the test's folder. Give the cohort by id, and the reason for each unused file's name."""

    def read(data=tmp_path, labels=(), all_sessions=False, **rules):
        found = read_download(data, labels, tmp_path / "study", CohortRules(**rules), all_sessions=all_sessions)
        names = (
            found.unused["path"]
            .str.split("/")
            .str[-1]
            .where(~found.unused["reason"].str.endswith("but with no T1"), found.unused["participant_id"])
        )
        return found.cohort.set_index("participant_id"), dict(zip(names, found.unused["reason"], strict=True))

    return read
