"""From the labels of a cohort to the classes of a task."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from hfcn.pipeline.errors import InputError, unknown

_SEVERITY = {
    **dict.fromkeys(["nc", "cn", "hc", "nl", "control", "healthy", "normal", "nondemented"], -2),
    **{"smci": -1, "pmci": 1},
    **dict.fromkeys(["ad", "dementia", "demented"], 2),
}
_TAKES_IN = {"mci": {"smci", "pmci"}}


@dataclass(frozen=True)
class Classes:
    """Classes by rising severity; the last is the positive one. `NC+SMC` merges labels, and case is ignored."""

    names: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        classes = cls(tuple("+".join(part.strip() for part in name.split("+")) for name in text.split(",")))
        if len(classes.names) < 2 or not all(part for name in classes.names for part in name.split("+")):
            raise InputError(f'--classes takes two or more names, such as NC,AD, not "{text}".')
        labels = [label for name in classes.names for label in _labels_in(name)]
        if repeated := [label for label in labels if labels.count(label) > 1]:
            raise InputError(f'--classes {text} puts the label "{repeated[0]}" in two classes.')
        classes.require_rising_severity("--classes")
        return classes

    def require_rising_severity(self, where: str) -> None:
        """Refuse an order such as AD,NC, which would swap sensitivity and specificity."""
        first, last = (_severity(name) for name in (self.names[0], self.names[-1]))
        if first > last:
            raise InputError(
                f"{where}: the last class is the positive one, so put {self.names[0]} after {self.names[-1]}."
            )

    def require_in(self, labels: Iterable[str], column: str) -> None:
        """Refuse a class, or a part of one, that nobody has."""
        found = sorted(set(labels) - {""})
        for name in self.names:
            for part in name.split("+"):
                if not _labels_in(part) & {label.casefold() for label in found}:
                    raise unknown("class", part, found, where=f'the column "{column}"')

    def of(self, label: str) -> str:
        """Name the class of a label, or give "" for a label outside the task."""
        key = label.casefold()
        return next((name for name in self.names if key == name.casefold() or key in _labels_in(name)), "")


def _severity(name: str) -> int:
    return _SEVERITY.get(name.casefold().split("+")[0], 0)


def _labels_in(name: str) -> set[str]:
    parts = set(name.casefold().split("+"))
    return parts.union(*(_TAKES_IN.get(part, set()) for part in parts))
