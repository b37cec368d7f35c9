"""Keeps a folder on the PYTHONPATH of a command that sets its own, as `PYTHONPATH=. python one.py` does."""

from __future__ import annotations

import os
import re
import shlex

_ASSIGNMENT = "PYTHONPATH="
_TOKEN = r"""(?s)[;&|(\n]|(?:[^\s;&|()'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+"""
# What may stand before an assignment. Anywhere else those letters are some program's argument, and stay as they are.
_LEADS_UP = r"(?s)\w+=.*|(.*/)?env|export|exec|nohup|time|then|else|do|\{|\\\n"


def in_text(text: str, folder: str) -> str:
    """`text` is for a shell."""
    if _ASSIGNMENT not in text or "<<" in text:  # A here-document's lines are no commands.
        return text
    may_assign = True

    def changed(token: re.Match[str]) -> str:
        nonlocal may_assign
        word = _with_folder(token[0], shlex.quote(folder)) if may_assign else token[0]
        may_assign = word in ";&|(\n" or (may_assign and bool(re.fullmatch(_LEADS_UP, word)))
        return word

    return re.sub(_TOKEN, changed, text)


def in_words(words: list[str], folder: str) -> list[str]:
    """`words` are a program and its arguments."""
    if len(words) > 2 and os.path.basename(words[0]) in ("sh", "bash", "zsh") and re.fullmatch(r"-\w*c", words[1]):
        return [*words[:2], in_text(words[2], folder), *words[3:]]
    count = next((index for index, word in enumerate(words) if not re.fullmatch(_LEADS_UP, word)), 0)
    return [_with_folder(word, folder) for word in words[:count]] + words[count:]


def _with_folder(word: str, folder: str) -> str:
    if not word.startswith(_ASSIGNMENT):
        return word
    return _ASSIGNMENT + os.pathsep.join(filter(None, [folder, word.removeprefix(_ASSIGNMENT)]))
