"""Which code runs: the job's bundle, or what the image holds."""

from __future__ import annotations

import os
from typing import Any

from ..base.outcome import CannotStart
from .spec import Spec

IMAGE_CODE = "/opt/ml/code"
STAMP = ".sortie-bundle"  # in a code folder that we filled: which bundle it holds


def provide_code(spec: Spec, folder: str) -> str:
    """Returns the folder to run in."""
    if _prefers_image_code(spec):
        for baked in (os.environ.get("SAGEMAKER_SUBMIT_DIRECTORY", ""), IMAGE_CODE):
            if os.path.isdir(baked) and os.listdir(baked) and not os.path.exists(os.path.join(baked, STAMP)):
                return os.path.abspath(baked)
    os.makedirs(folder, exist_ok=True)
    if spec.bundle:
        from .bundle import unpack

        unpack(spec.bundle, folder, os.path.join(folder, STAMP))
    return folder


def choose_start(spec: Spec) -> dict[str, Any]:
    program = os.environ.get("SAGEMAKER_PROGRAM")
    kind = spec.start["kind"]
    if program and (kind == "image" or (kind == "script" and _prefers_image_code(spec))):
        return {"kind": "script", "entry_point": program}
    if kind == "image":
        raise CannotStart(
            "there is nothing to run: the image does not set SAGEMAKER_PROGRAM",
            "Give the job an entry_point, a module or a command.",
        )
    return spec.start


def _prefers_image_code(spec: Spec) -> bool:
    return spec.container and (spec.prefer_image_code or spec.start["kind"] == "image")
