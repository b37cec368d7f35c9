"""Starts a training script on one node. See ../README.md for the contract."""

import os
import sys
from zipimport import zipimporter

RUNNER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))  # runner.pyz, or the folder that it is made from


class _Importer(zipimporter):
    """The standard zip importer compiles each module a second time, just to learn its file name."""

    def get_filename(self, fullname: str) -> str:
        ending = "/__init__.py" if self.is_package(fullname) else ".py"
        return f"{self.archive}/{self.prefix}{fullname.rpartition('.')[2]}{ending}"


def packed_text(path: str) -> str:
    """A file of this package, in runner.pyz or on disk."""
    loader = sys.modules[__name__].__loader__
    return str(loader.get_data(os.path.join(os.path.dirname(__file__), path)).decode())  # type: ignore[union-attr]


sys.path_hooks.insert(0, _Importer)
