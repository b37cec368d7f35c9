"""Reads a script for the names of the SDK that Sortie lacks, before the script has paid for anything."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator
from types import ModuleType

from sortie import _as_sagemaker
from sortie.exceptions import Finding, NotSupported, Refused


def find(source: str | bytes, file: str) -> list[Finding]:
    """One warning for each name, at its first use."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python gives them itself, and a syntax error too.
            tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return []
    findings: dict[str, Finding] = {}
    for line, name in sorted(_uses(tree)):
        if missing := _missing_part(name):
            message = str(NotSupported(missing))
            findings.setdefault(missing, Finding("warning", "sdk.unsupported", message, file=file, line=line))
    return list(findings.values())


def _uses(tree: ast.AST) -> Iterator[tuple[int, str]]:
    """Each line with a full name that it uses. An object counts as its class: `sagemaker.Model.register`."""
    meanings: dict[str, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for each in node.names:
                top = each.name.partition(".")[0]
                meanings[each.asname or top] = each.name if each.asname else top
                yield node.lineno, each.name
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            for each in node.names:
                name = meanings[each.asname or each.name] = f"{node.module}.{each.name}".removesuffix(".*")
                yield getattr(each, "lineno", node.lineno), name
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            name = node.targets[0].id
            made = _spelled(node.value.func, meanings) if isinstance(node.value, ast.Call) else ""
            is_an_object = made.rpartition(".")[2][:1].isupper()
            # A variable that holds several kinds of thing means nothing for sure.
            meanings[name] = made if is_an_object and meanings.get(name, made) == made else ""
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            yield node.lineno, _spelled(node, meanings)


def _spelled(node: ast.expr, meanings: dict[str, str]) -> str:
    if isinstance(node, ast.Attribute) and (owner := _spelled(node.value, meanings)):
        return f"{owner}.{node.attr}"
    return meanings.get(node.id, "") if isinstance(node, ast.Name) else ""


def _missing_part(name: str) -> str | None:
    if not _as_sagemaker.is_of_the_sdk(name) or ".__" in name:
        return None
    path, *steps = name.split(".")
    found: object = _as_sagemaker.stand_in_for(path)
    for step in steps:
        path += f".{step}"
        if not isinstance(found, ModuleType):
            # Only a run shows which other attributes an object has.
            return path if isinstance(getattr(found, step, None), Refused) else None
        try:
            found = getattr(found, step) if hasattr(found, step) else _as_sagemaker.stand_in_for(path)
        except NotSupported:
            return path
    return None
