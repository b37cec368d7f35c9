"""The SDK's other name for `serializers`."""

from sortie.serializers import *  # noqa: F403
