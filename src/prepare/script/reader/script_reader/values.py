"""What an expression is known to be: one of these, a parser, a constant, which stands for itself, or UNKNOWN."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING, NamedTuple, Union

from .modules import Source

if TYPE_CHECKING:
    from .parsers import Parser

FunctionNode = Union[ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda]

UNKNOWN = object()


def is_constant(value: object) -> bool:
    return value is None or isinstance(value, (str, int, float))


class External(NamedTuple):
    """Something that is not packed, by its dotted name, such as `builtins.int`."""

    name: str


class Scope:
    """The variables of a module, a class body or one call. A module is its scope."""

    def __init__(self, source: Source, parent: Scope | None = None, name: str = "", package: str = "") -> None:
        self.source, self.parent, self.name = source, parent, name
        self.package: str = parent.package if parent else package
        self.names: dict[str, object] = {}
        self.results: list[object] = []  # of each `return` so far

    def lookup(self, name: str) -> object:
        if name in self.source.rebound:
            return UNKNOWN
        if name in self.names:
            return self.names[name]
        return self.parent.lookup(name) if self.parent else External("builtins." + name)


class Function:
    def __init__(self, node: FunctionNode, scope: Scope, defaults: dict[str, object]) -> None:
        self.node, self.scope, self.defaults = node, scope, defaults
        self.idle_calls = 0  # that were followed, and had nothing to do with a parser


class Words:
    """`sys.argv[1:]`, less what the `earlier` parsers have taken."""

    def __init__(self, earlier: list[Parser]) -> None:
        self.earlier = earlier
        self.is_lost = False


class Leftovers(NamedTuple):
    """What `parse_known_args` returns."""

    words: Words
