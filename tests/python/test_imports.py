import ast
from graphlib import TopologicalSorter

from support.engines import ROOT


def imported_names(file):
    """Includes the imports inside functions and those for type checking only."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{file} has a relative import"
            yield from (f"{node.module}.{each.name}" for each in node.names)


def test_no_modules_of_the_package_import_each_other_in_a_circle():
    top = ROOT / "python"
    files = {
        ".".join(file.relative_to(top).with_suffix("").parts).removesuffix(".__init__"): file
        for file in top.rglob("*.py")
    }
    imports = {
        module: {name if name in files else name.rpartition(".")[0] for name in imported_names(file)}
        for module, file in files.items()
    }

    assert {"sortie._program", "sortie.exceptions"} <= imports["sortie._run"]
    TopologicalSorter(imports).prepare()  # Raises CycleError, which names the circle.
