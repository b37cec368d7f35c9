"""The images that AWS publishes. `sortie images` lists those for training, and src/compat/sdk/data has the others."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sortie.exceptions import refuse_options
from sortie.session import Session


def retrieve(
    framework: str,
    region: str | None = None,
    version: str | None = None,
    py_version: str | None = None,
    instance_type: str | None = None,
    accelerator_type: None = None,
    image_scope: str | None = None,
    *,
    distribution: Mapping[str, Any] | None = None,
    base_framework_version: str | None = None,
    training_compiler_config: object = None,
    sagemaker_session: Session | None = None,
    **others: Any,
) -> str:
    """Returns the URI of an image, without calling AWS."""
    if framework.endswith("neuronx") and others.get("inference_tool") == "neuronx":
        del others["inference_tool"]  # Its name says as much.
    refuse_options("image_uris.retrieve", accelerator_type=accelerator_type, **others)
    found = (sagemaker_session or Session()).ask(
        "image",
        framework=framework,
        region=region,
        version=version,
        py_version=py_version,
        instance_type=instance_type,
        scope=image_scope,
        distribution=distribution,
        base=base_framework_version,
        compiler=training_compiler_config is not None,
    )
    return str(found["uri"])
