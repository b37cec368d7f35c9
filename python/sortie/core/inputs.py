"""`sagemaker.core.inputs`, a path of version 3 of the SDK."""

from sortie.inputs import *  # noqa: F403
