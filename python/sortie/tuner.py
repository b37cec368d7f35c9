"""Says plainly that this part of the SDK is not here."""

from sortie.exceptions import ModuleNotSupported

raise ModuleNotSupported("hyperparameter tuning jobs (a job's `sweep` runs a grid)")
