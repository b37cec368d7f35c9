"""Starts a training script on one node. See ../README.md for the contract."""

import sys
from zipimport import zipimporter


class _Importer(zipimporter):
    """The standard one compiles each module a second time just to learn its file name."""

    def get_filename(self, fullname: str) -> str:
        return f"{__path__[0]}/{fullname.rpartition('.')[2]}.py"


if __spec__ and isinstance(__spec__.loader, zipimporter):
    sys.path_importer_cache[__path__[0]] = _Importer(__path__[0])
