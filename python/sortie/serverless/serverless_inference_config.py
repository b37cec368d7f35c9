"""An endpoint without instances."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass
class ServerlessInferenceConfig:
    """Each field is the key of that name under `serverless_inference_config`, and None its default."""

    memory_size_in_mb: int | None = None
    max_concurrency: int | None = None
    provisioned_concurrency: int | None = None
