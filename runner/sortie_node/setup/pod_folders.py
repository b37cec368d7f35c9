"""The script's folders in a pod: whether it can save there, and whether what it saved is kept."""

from __future__ import annotations

import os
import tempfile
from contextlib import suppress
from typing import Iterable

from ..base.outcome import Unready


def keep_others_out(folders: Iterable[str]) -> None:
    """The kubelet makes a folder as open as the claim's top. One that is in use keeps the mode that it has."""
    for folder in folders:
        with suppress(OSError):  # Only its owner may.
            if not os.listdir(folder):
                os.chmod(folder, 0o700)


def require_writable(folders: Iterable[str]) -> None:
    """Otherwise the script would learn of it when it saves, after all its training."""
    for folder in folders:
        try:
            os.makedirs(folder, exist_ok=True)
            # On NFS and Lustre only an attempt tells. The file has no name, or loses it at once.
            tempfile.TemporaryFile(dir=folder, prefix=".sortie-").close()
        except OSError as error:
            raise Unready(
                f"the user {os.geteuid()} cannot write to {folder}: {error.strerror}",
                "Give that user a folder on the volume, and set securityContext.runAsUser or fsGroup in "
                "kubernetes.pod_patch.",
            ) from error


def with_files(folders: Iterable[str]) -> list[str]:
    return [folder for folder in folders if any(names for _, _, names in os.walk(folder))]
