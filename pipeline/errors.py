"""Errors whose message is meant for the user, and is shown without a traceback."""

import errno
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from pathlib import Path

_PASSING = (errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.ENOTCONN, errno.ENOMEM, errno.EMFILE, errno.ENFILE)


class HfcnError(Exception):
    """The work could not be finished."""

    exit_status = 1


class InputError(HfcnError):
    """The call or one of its inputs is wrong."""

    exit_status = 2


class ScanError(HfcnError):
    """One scan cannot be used. The others go on."""


def unknown(kind: str, name: str, valid: Iterable[str], *, where: str = "") -> InputError:
    """Build the error for a name that is not among the valid ones, with the nearest as a hint."""
    choices = list(valid)
    folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(name.casefold(), folded, n=1)
    hint = f' Did you mean "{folded[nearest[0]]}"?' if nearest else ""
    place = f" in {where}" if where else ""
    return InputError(f'there is no {kind} "{name}"{place}.{hint} Choose from: {", ".join(choices) or "(none)"}.')


def require_range(name: str, value: float, low: float, high: float = float("inf")) -> None:
    """Refuse a setting outside `[low, high]`."""
    if not low <= value <= high:
        allowed = f"at least {low}" if high == float("inf") else f"between {low} and {high}"
        raise InputError(f"{name} must be {allowed}, not {value}.")


def require_each(name: str, values: Collection[float], low: float, high: float) -> None:
    """Refuse a list that is empty, or has a value outside `[low, high]`."""
    if not values:
        raise InputError(f"{name} needs at least one value.")
    for value in values:
        require_range(f"each of {name}", value, low, high)


def raise_if_passing(error: Exception, path: Path) -> None:
    """Let through a fault of the disk or network, which must not be recorded as damage to the file."""
    if isinstance(error, OSError) and error.errno in _PASSING:
        raise OSError(error.errno, error.strerror, str(path)) from error


def error_text(error: BaseException) -> str:
    if error.__cause__ and str(error).startswith("applying transform"):  # All that MONAI says of any failure.
        return error_text(error.__cause__)
    if isinstance(error, OSError) and error.strerror and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error) or type(error).__name__
