"""SageMaker Training Compiler."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass
class TrainingCompilerConfig:
    enabled: bool = True
    debug: bool = False
