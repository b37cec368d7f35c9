"""The SDK's defaults files, which the program reads for every job."""

from __future__ import annotations

from typing import Any

from sortie.exceptions import NotSupported
from sortie.session import Session


def load_sagemaker_config(additional_config_paths: list[str] | None = None) -> dict[str, Any]:
    """The administrator's file with the user's merged over it."""
    if additional_config_paths:
        raise NotSupported("additional_config_paths: name the file in SAGEMAKER_USER_CONFIG_OVERRIDE")
    return dict(Session().ask("defaults"))
