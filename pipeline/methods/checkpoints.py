"""A stage's last two checkpoints."""

import io
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning.plugins.io import TorchCheckpointIO

from hfcn.pipeline.io.files import atomic


class Checkpoints(TorchCheckpointIO):
    """Lightning's own writes go through the system's temporary folder, and are copied if that is another disk."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self._last, self._previous = folder / "last.ckpt", folder / "previous.ckpt"

    def save_checkpoint(self, checkpoint: dict[str, Any], path: str | Path, storage_options: Any = None) -> None:
        content = io.BytesIO()  # Writing to a file, torch would hide that the disk is full.
        torch.save(checkpoint, content)
        with atomic(self._last) as partial:
            partial.write_bytes(content.getbuffer())
            if self._last.exists():
                self._last.replace(self._previous)

    def newest_whole(self) -> Path | None:
        """Find the checkpoint to go on from. One that fails its checksums is removed."""
        for path in filter(Path.exists, (self._last, self._previous)):
            with suppress(zipfile.BadZipFile, EOFError, ValueError), zipfile.ZipFile(path) as archive:
                if archive.testzip() is None:
                    return path
            path.unlink()
        return None
