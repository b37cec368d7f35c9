"""The shape of the runner's source: which module may import which, and where Linux-only calls stand."""

import ast
import re
from graphlib import TopologicalSorter
from importlib.util import resolve_name

from support.engines import ROOT

LAYERS = ["base", "aws", "setup", "watch", "ranks", "nodes", "launchers", "inside", "node", "main"]
SOURCES = {
    ".".join(path.relative_to(ROOT / "runner").with_suffix("").parts): path.read_text()
    for path in (ROOT / "runner/sortie_node").rglob("*.py")
    if path.name != "__init__.py"
}


def imports_of(module):
    """The runner's modules that this one imports, inside functions and for type checks too."""
    found = set()
    for node in ast.walk(ast.parse(SOURCES[module])):
        if isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            found |= {source, *(f"{source}.{each.name}" for each in node.names)}
    return found & SOURCES.keys()


def layer_of(module):
    return LAYERS.index(module.split(".")[1])


def test_a_package_imports_only_from_earlier_ones():
    pairs = [(module, used) for module in SOURCES for used in imports_of(module)]

    assert ("sortie_node.ranks.monitor", "sortie_node.base.processes") in pairs
    assert [(module, used) for module, used in pairs if layer_of(used) > layer_of(module)] == []


def test_imports_form_no_circle():
    assert set(TopologicalSorter({module: imports_of(module) for module in SOURCES}).static_order()) == set(SOURCES)


def test_linux_only_calls_are_in_one_file():
    calls = re.compile(r"/proc\b|prctl|F_SETSIG|SO_PEERCRED|TCP_KEEPIDLE|sched_getaffinity|sigwaitinfo|waitid")

    assert [module for module, text in SOURCES.items() if calls.search(text)] == ["sortie_node.base.linux"]
