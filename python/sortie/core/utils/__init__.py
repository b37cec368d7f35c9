"""`sagemaker.core.utils`, a path of version 3 of the SDK."""

from sortie.utils import *  # noqa: F403
