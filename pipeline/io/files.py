"""Atomic writes, versioned JSON, digests and locks."""

import errno
import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hfcn.pipeline.errors import InputError

FORMAT = 1
"""The version of everything stored: studies, runs and models."""
LOCK = ".lock"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # The name keeps its ending, from which libraries choose the file format.
    partial = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield partial
        with partial.open("rb") as file:
            os.fsync(file.fileno())  # Else a node that loses power may keep the name and not the content.
        if not partial.stat().st_size:  # ANTs does not notice a full disk.
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        partial.replace(path)
    except OSError as error:
        if error.filename not in (None, str(partial)):
            raise
        number = error.errno or errno.ENOSPC  # NumPy gives none for a short write.
        raise OSError(number, os.strerror(number), str(path)) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def remove_unfinished(folder: Path) -> None:
    """Remove what killed processes left of their atomic writes. Nothing may be writing there."""
    for path in folder.rglob(f".{'[0-9a-f]' * 8}.*"):
        path.unlink()


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def to_json(content: dict[str, Any]) -> str:
    return json.dumps({"format": FORMAT, **content}, indent=2, allow_nan=False) + "\n"


def write_json(path: Path, content: dict[str, Any]) -> None:
    write_text(path, to_json(content))


def read_json(path: Path) -> dict[str, Any]:
    """Read a file of `write_json`, refusing other format versions."""
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    if (version := content.pop("format", None)) != FORMAT:
        raise InputError(f"{path} has format {version}, and this hfcn reads format {FORMAT}.")
    return content


def digest(*values: Any) -> str:
    """Hash JSON-like values, the same on every machine."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_stamp(path: Path) -> list[int]:
    """Give numbers that change whenever the file is written, even by a tool that restores its date."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def require_own_folder(marker: Path, option: str) -> None:
    """Refuse a folder that holds anything, unless this marker shows that the same command wrote it."""
    folder = marker.parent
    if folder.is_file() or (not marker.exists() and any(folder.glob("[!.]*"))):
        raise InputError(f"{folder} holds other files. Give {option} a new folder.")


@contextmanager
def exclusive(folder: Path, name: str = LOCK) -> Iterator[None]:
    """Be the only process that works in `folder`. The lock ends with the process, however that ends."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / name)
    try:
        lock.acquire(timeout=5)
    except Timeout:
        raise InputError(f"another hfcn command is working in {folder}. Wait for it to end.") from None
    try:
        yield
    finally:
        lock.release()


def is_locked(lock_file: Path) -> bool:
    try:
        with FileLock(lock_file, timeout=0):
            return False
    except OSError as error:
        return isinstance(error, Timeout)
