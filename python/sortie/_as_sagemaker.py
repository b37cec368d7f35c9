"""Serves `import sagemaker...` with this package's modules, whether or not the SDK is installed."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

from sortie import _children

SDK_VERSION = "2.245.0"  # What scripts that test `sagemaker.__version__` may rely on.


class _Importer:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        # It is no `importlib.abc.Loader`, whose import would slow the start of every child.
        return ModuleSpec(name, self, is_package=True) if is_of_the_sdk(name) else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        if name == "sagemaker":
            vars(module).update(
                __version__=SDK_VERSION, __getattr__=lambda name: getattr(import_module("sortie"), name)
            )
        else:
            sys.modules[name] = stand_in_for(name)  # The very same module, so that each class exists once.


_IMPORTER = _Importer()


def is_of_the_sdk(module: str) -> bool:
    return module.partition(".")[0] == "sagemaker"


def stand_in_for(module: str) -> ModuleType:
    from sortie.exceptions import ModuleNotSupported

    ours = module.replace("sagemaker", "sortie", 1)
    try:
        return import_module(ours)
    except ModuleNotFoundError as error:
        if not f"{ours}.".startswith(f"{error.name}."):
            raise
        raise ModuleNotSupported(module) from None


def install() -> None:
    """From here on `import sagemaker` gives Sortie, here and in the Pythons that this one starts."""
    if _IMPORTER not in sys.meta_path:
        real = [name for name in sys.modules if is_of_the_sdk(name)]
        for name in real:
            del sys.modules[name]
        sys.meta_path.insert(0, _IMPORTER)
        if real:
            message = "the real SageMaker SDK was imported first, and still serves the names that came from it"
            warnings.warn(f"{message}: run those imports again, and make their objects anew", RuntimeWarning, 2)
    _children.hand_on()


def load_ipython_extension(shell: object) -> None:
    """`%load_ext sortie`"""
    install()
