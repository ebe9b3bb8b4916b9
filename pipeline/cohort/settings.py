"""What a user can set about who is in a cohort, and with which label."""

from dataclasses import dataclass
from typing import Literal

from hfcn.pipeline.errors import require_range


@dataclass(frozen=True)
class CohortRules:
    """How a download's visits become labels. The defaults follow §3.1 of the H-FCN paper.

    Args:
        horizon_months: MCI that becomes dementia within this time is pMCI.
        tolerance_months: How late a visit may be for the horizon, and how far from a scan to describe it.
        min_follow_up_months: How long MCI must be seen to last to be sMCI. It always takes one later visit.
        reverters: MCI that later improves. MCI labels them so; ignore disregards the improvement.
        smc: People with a subjective memory concern.
        emci: People with early MCI.
        other_dementia: People whose dementia has a cause other than Alzheimer's.
        cdr_half: People with a CDR of 0.5 in OASIS.
        match_ages: In OASIS, leave out controls who are younger than every patient.
        pet_months: The longest time between a T1 and its FDG-PET.
    """

    horizon_months: float = 36.0
    tolerance_months: float = 3.0
    min_follow_up_months: float = 0.0
    reverters: Literal["MCI", "ignore", "exclude"] = "MCI"
    smc: Literal["SMC", "NC", "exclude"] = "SMC"
    emci: Literal["MCI", "EMCI", "exclude"] = "MCI"
    other_dementia: Literal["exclude", "AD"] = "exclude"
    cdr_half: Literal["AD", "MCI", "exclude"] = "AD"
    match_ages: bool = True
    pet_months: float = 6.0

    def __post_init__(self) -> None:
        require_range("--cohort.horizon_months", self.horizon_months, 1)
        for name in ("tolerance_months", "min_follow_up_months", "pet_months"):
            require_range(f"--cohort.{name}", getattr(self, name), 0)
