"""Which code runs: the job's bundle, or what the image holds."""

from __future__ import annotations

import os
from typing import Any

from ..base.outcome import CannotStart, say
from .spec import Folders, Spec

IMAGE_CODE = "/opt/ml/code"
STAMP = ".sortie-bundle"  # in a code folder that we filled: which bundle it holds


def code_folder(spec: Spec, folders: Folders) -> str:
    """The folder to run in: the image's, or the job's, or one in scratch where the image's user cannot write that."""
    if baked := _image_code(spec):
        return baked
    existing = folder = folders.code
    while not os.path.exists(existing):
        existing = os.path.dirname(existing)
    is_usable = os.access(existing, os.W_OK) or (existing == folder and not spec.bundle)
    return folder if is_usable or not spec.container else os.path.join(folders.scratch, "code")


def _image_code(spec: Spec) -> str | None:
    if _prefers_image_code(spec):
        for baked in (os.environ.get("SAGEMAKER_SUBMIT_DIRECTORY", ""), IMAGE_CODE):
            if os.path.isdir(baked) and os.listdir(baked) and not os.path.exists(os.path.join(baked, STAMP)):
                return os.path.abspath(baked)
    return None


def provide_code(spec: Spec, folders: Folders) -> str:
    """Returns the folder to run in."""
    folder = code_folder(spec, folders)
    os.makedirs(folder, exist_ok=True)
    if spec.bundle and not _image_code(spec):
        from .bundle import unpack

        if folder != folders.code and not os.path.exists(os.path.join(folder, STAMP)):
            say(
                f"the image's user cannot write {folders.code}, so the code is in {folder}. "
                "If the job uses ${paths.code}, give it a source_dir"
            )
        unpack(spec.bundle, folder, os.path.join(folder, STAMP))
    return folder


def provide_code_early(spec: Spec) -> None:
    """For `setup`, where unpack_code.sh cannot do it: there is no tar, or a pod's bundle is still in S3."""
    if in_s3 := spec.pod.get("s3", {}).get("code"):
        from ..aws.transfers import Transfers

        plain = {name: value for name, value in spec.environment.items() if isinstance(value, str)}
        Transfers({"code": in_s3}, {**os.environ, **plain}, spec.region).download()
    provide_code(spec, spec.folders(""))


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
