"""`sagemaker.core.shapes`, a path of version 3 of the SDK."""

from sortie.modules.configs import *  # noqa: F403
