"""Runs the packaging tools."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class PackagingError(Exception):
    pass


def run(*command: str | Path) -> str:
    """Its standard output, in the C locale and with no library path but a file's own."""
    variables = {name: value for name, value in os.environ.items() if name not in ("LD_LIBRARY_PATH", "LD_PRELOAD")}
    return subprocess.run(command, env=variables | {"LC_ALL": "C"}, check=True, capture_output=True, text=True).stdout
