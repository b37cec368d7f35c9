"""The SDK's other name for `deserializers`."""

from sortie.deserializers import *  # noqa: F403
