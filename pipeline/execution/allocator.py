"""Spare a process needless work on its memory."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def keep_freed_memory() -> None:
    """Stop glibc from returning large blocks to the system, for the rest of this process.

    Each step of a 3D network frees and asks for the same gigabytes, and the page faults of getting them anew cost
    about as much as the arithmetic.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL("libc.so.6")
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, -1)


@contextmanager
def lasting_imports() -> Iterator[None]:
    """Hide what the block makes from the garbage collector, which would search torch's objects over and over."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
