"""`sagemaker.core.deserializers`, a path of version 3 of the SDK."""

from sortie.deserializers import *  # noqa: F403
