"""How processes end."""

import errno
import os
import signal
import sys

DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG, errno.EACCES)
"""A worker that meets one cannot write down why it failed, so it exits with that number."""


def exit_on_sigterm() -> None:
    """Unwind as for Ctrl-C, so that workers are ended and tables written."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))


def how_it_ended(status: int) -> str:
    if status in (-signal.SIGKILL, 128 + signal.SIGKILL):
        return "was killed, perhaps for lack of memory"
    if status < 0 or status == 128 + signal.SIGTERM:
        return f"was stopped by {signal.Signals(abs(status) % 128).name}"
    return f"could not write: {os.strerror(status)}" if status in DISK_FAULTS else f"ended with status {status}"
