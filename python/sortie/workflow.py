"""Says plainly that this part of the SDK is not here."""

from sortie.exceptions import ModuleNotSupported

raise ModuleNotSupported("pipelines")
