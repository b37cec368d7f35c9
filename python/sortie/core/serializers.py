"""`sagemaker.core.serializers`, a path of version 3 of the SDK."""

from sortie.serializers import *  # noqa: F403
