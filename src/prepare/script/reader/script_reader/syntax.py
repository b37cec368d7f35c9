"""Parses a file, and tells a mistake from the syntax of another Python."""

from __future__ import annotations

import ast
import re
import sys
from typing import NamedTuple

# What a Python before that version may refuse, in code without its strings and comments. A match only raises a doubt,
# so the patterns err on the wide side.
NEWER_SYNTAX = {
    (3, 9): r"^[ \t]*@.*(\[|\)\s*[.(]|\bif\b|\blambda\b)|\bin\s*\*|[-+|]=\s*\*",
    (3, 10): r"^[ \t]*match\b(?!\s*[=.,])|\bwith\s*\(|:=",
    (3, 11): r"\bexcept\s*\*|[\w\])]\[([^\[\]]*,)?\s*\*|\*\w+\s*:\s*\*|\basync\s+for\b",
    (3, 13): r"\btype +\w+ *[\[=]|\b(def|class)\s+\w+\s*\[",
    (3, 14): r"\bexcept\b[\s*]*([\w.]+|\([^()]*\))\s*,|\b(?i:t|rt|tr)\"",
    (3, 15): r"\blazy\s+(import|from)\b|[\[({]\s*\*\*?(?![*\[{])([^,()]|\([^()]*\))*\bfor\b",
}
# Names up to Python 3.6, as in `tensor.cuda(async=True)`.
OLDER_SYNTAX = r"\b(async|await)\s*[=,)]|\.(async|await)\b"
STRING_OR_COMMENT = r"""(?sx) \#[^\n]* | (?P<prefix>\b[A-Za-z]{1,2})?
    (?P<quote>\"{3}|'{3}|"|') (?P<body>(?:\\.|(?!(?P=quote))[^\\])*) (?P=quote)?"""


class Fault(NamedTuple):
    line: int
    column: int
    message: str
    is_universal: bool  # whether every Python 3 would refuse the file


def parse(content: bytes, path: str) -> ast.Module | Fault:
    try:
        # Only the compiler finds such mistakes as a `return` outside a function.
        compile(content, path, "exec", dont_inherit=True)
        return ast.parse(content, path)
    except (SyntaxError, ValueError) as error:
        line, column = (getattr(error, name, None) or 1 for name in ("lineno", "offset"))
        is_universal = not _may_suit_another_python(content.decode(errors="replace"))
        return Fault(max(line, 1), max(column, 1), getattr(error, "msg", str(error)), is_universal)
    except (RecursionError, MemoryError):
        return Fault(1, 1, "the code is nested too deeply", is_universal=False)


def _may_suit_another_python(text: str) -> bool:
    for token in re.finditer(STRING_OR_COMMENT, text):
        # Versions differ on whether a comment must be UTF-8.
        if not token["quote"] and "\ufffd" in token[0]:
            return True
        if sys.version_info < (3, 12) and "f" in (token["prefix"] or "").lower() and _has_free_field(token["body"]):
            return True
    code = re.sub(STRING_OR_COMMENT, lambda token: (token["prefix"] or "") + '""' if token["quote"] else "", text)
    patterns = [OLDER_SYNTAX, *(pattern for version, pattern in NEWER_SYNTAX.items() if sys.version_info < version)]
    return any(re.search(pattern, code, re.MULTILINE) for pattern in patterns)


def _has_free_field(body: str) -> bool:
    """Since 3.12, a field of an f-string may hold the string's own quote, a backslash, a comment or a line break."""
    depth = 0
    for piece in re.findall(r"\{+|[}\\#\n]", body):
        if piece[0] == "{":
            depth += len(piece) if depth else len(piece) % 2
        elif piece == "}":
            depth = max(depth - 1, 0)
        elif depth:
            return True
    return depth > 0
