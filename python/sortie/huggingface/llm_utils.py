"""The images that serve large language models."""

from __future__ import annotations

from sortie import image_uris
from sortie.session import Session

_FRAMEWORKS = {
    "huggingface": "huggingface-llm",
    "huggingface-neuronx": "huggingface-llm-neuronx",
    "huggingface-vllm-neuronx": "huggingface-vllm-neuronx",
    "huggingface-tei": "huggingface-tei",
    "huggingface-tei-cpu": "huggingface-tei-cpu",
    "lmi": "djl-deepspeed",
}


def get_huggingface_llm_image_uri(
    backend: str, session: Session | None = None, region: str | None = None, version: str | None = None
) -> str:
    if backend not in _FRAMEWORKS:
        raise ValueError(f"there is no backend {backend}: choose from {', '.join(_FRAMEWORKS)}")
    version = version or ("0.24.0" if backend == "lmi" else None)
    return image_uris.retrieve(
        _FRAMEWORKS[backend], region, version, image_scope="inference", sagemaker_session=session
    )
