"""The first thing that runs in a Python which a script has started: see sortie/_children.py.

Any Python may read this file, so its syntax is that of the oldest.
"""

import os
import sys


def _import_sortie(package):  # type: (str) -> None
    """By its path, since this interpreter may not have it, and may have other things beside it."""
    from importlib.util import module_from_spec, spec_from_file_location

    spec = spec_from_file_location("sortie", os.path.join(package, "__init__.py"))
    assert spec
    assert spec.loader
    sys.modules["sortie"] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules["sortie"])


def _start():  # type: () -> None
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [each for each in sys.path if each != folder]
    if sys.version_info[:2] >= (3, 9) and "sortie._as_sagemaker" not in sys.modules:
        _import_sortie(os.path.dirname(folder))
        from sortie import _as_sagemaker

        _as_sagemaker.install()


def _run_the_hidden_one():  # type: () -> None
    """The interpreter's own `sitecustomize`, which this file stands in front of."""
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        sys.modules[__name__] = this
        if getattr(error, "name", __name__) != __name__:
            raise


_start()
if __name__ == "sitecustomize":
    _run_the_hidden_one()
