"""Serves `import sagemaker...` with this package's modules, whether or not the SDK is installed."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType

import sortie
from sortie.exceptions import ModuleNotSupported

SDK_VERSION = "2.245.0"  # What scripts that test `sagemaker.__version__` may rely on.


class _Importer(Loader):
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name.partition(".")[0] == "sagemaker" else None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        if name == "sagemaker":
            vars(module).update(__version__=SDK_VERSION, __getattr__=lambda name: getattr(sortie, name))
            return
        ours = name.replace("sagemaker", "sortie", 1)
        try:
            # The very same module, so that each class exists once.
            sys.modules[name] = import_module(ours)
        except ModuleNotFoundError as error:
            if error.name != ours:
                raise
            raise ModuleNotSupported(name) from None


def install() -> None:
    sys.meta_path.insert(0, _Importer())
