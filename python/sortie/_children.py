"""Hands Sortie, with its `--on` and `--set`, to every Python that this process starts.

A child finds `_site/sitecustomize.py` through PYTHONPATH or, where Sortie is installed, `sortie-children.pth`. The
variables are added to what a child gets, and never to `os.environ`, and a Python child takes them out again: so each
script sees the environment that it always did.
"""

from __future__ import annotations

import functools
import json
import os
import re
import subprocess
from collections.abc import Callable, Mapping
from typing import Any

from sortie import _shell_commands

_SITE = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_site")
_PARCEL = "SORTIE_DROP_IN"
# The SDK makes no session when this names no file, and quotes it. That stops a child that has lost its PYTHONPATH.
_SDK_CONFIG = "SAGEMAKER_ADMIN_CONFIG_OVERRIDE"
_STOP = (
    "/this Python has lost the PYTHONPATH of `python -m sortie`, so the real SDK would ignore --on, --set or --export"
)
_NAMES = ("PYTHONPATH", _PARCEL, _SDK_CONFIG)


class Untouched(dict[str, str]):
    """An environment that is passed on as it is: a job's script is no launch script."""


def _take_over() -> dict[str, Any]:
    """Reads what a parent has handed on, and leaves the variables as they would have been."""
    if _PARCEL not in os.environ:
        return {}
    parcel = json.loads(os.environ.pop(_PARCEL))
    if os.environ.get(_SDK_CONFIG) == _STOP:
        _put_back(_SDK_CONFIG, parcel["sdk_config"])
    rest = [each for each in os.environ.get("PYTHONPATH", _SITE).split(os.pathsep) if each != _SITE]
    _put_back("PYTHONPATH", os.pathsep.join(rest) if rest else None)
    return dict(parcel["settings"])


@functools.cache
def _watch_every_way_to_start() -> None:
    for name in ("putenv", "unsetenv"):
        setattr(os, name, _then_renew(getattr(os, name)))
    for name in ("execv", "execve", "posix_spawn", "posix_spawnp"):
        setattr(os, name, _starting_with_sortie(getattr(os, name)))
    start, system = subprocess.Popen.__init__, os.system

    @functools.wraps(system)
    def system_with_sortie(command: Any) -> int:
        return system(_shell_commands.in_text(os.fsdecode(command), _SITE))

    @functools.wraps(start)
    def start_with_sortie(self: Any, args: Any, *others: Any, **keywords: Any) -> None:
        if keywords.get("env") is not None:
            keywords["env"] = _with_sortie(keywords["env"])
        if keywords.get("shell") and isinstance(args, str):
            args = _shell_commands.in_text(args, _SITE)
        start(self, _reaching_sortie(args), *others, **keywords)

    os.system = system_with_sortie
    subprocess.Popen.__init__ = start_with_sortie  # type: ignore[method-assign]


def hand_on() -> None:
    """From here on, with the `settings` as they are now."""
    _watch_every_way_to_start()
    _renew(os.environ)


def _put_back(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


def _added_to(environment: Mapping[str, str]) -> dict[str, str]:
    if _PARCEL in environment:
        return {}
    path = environment.get("PYTHONPATH")
    parcel = {"settings": settings, "sdk_config": environment.get(_SDK_CONFIG)}
    added = {"PYTHONPATH": os.pathsep.join([_SITE, path]) if path else _SITE, _PARCEL: json.dumps(parcel)}
    return added | ({_SDK_CONFIG: _STOP} if settings.get("redirection") else {})


def _with_sortie(environment: Mapping[Any, Any]) -> Mapping[str, str]:
    if isinstance(environment, Untouched):
        return environment
    texts = {os.fsdecode(name): os.fsdecode(value) for name, value in environment.items()}
    return texts | _added_to(texts)


def _renew(environment: Mapping[str, str], put: Callable[[str, str], None] = os.putenv) -> None:
    """Sets the process's own variables, which a child gets when it is given no others. `put` is the unwatched one."""
    for name, value in _added_to(environment).items():
        put(name, value)


def _then_renew(change: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(change)
    def changed(name: str | bytes, *value: str | bytes) -> None:
        change(name, *value)
        if (text := os.fsdecode(name)) in _NAMES:
            # `os.environ` calls this before it notes the change.
            others = {each: os.environ[each] for each in _NAMES if each in os.environ and each != text}
            _renew(others | {text: os.fsdecode(value[0])} if value else others)

    return changed


def _starting_with_sortie(start: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(start)
    def started(path: Any, argv: Any, env: Any = None, **keywords: Any) -> Any:
        environment = () if start.__name__ == "execv" else (None if env is None else _with_sortie(env),)
        return start(path, _reaching_sortie(argv), *environment, **keywords)

    return started


def _reaching_sortie(command: Any) -> Any:
    if not isinstance(command, (list, tuple)) or not command:
        return command
    words = [*map(os.fsdecode, command)]
    changed = _despite_isolation(_shell_commands.in_words(words, _SITE))
    return command if changed == words else changed  # The script can read it back, as `Popen.args`.


def _despite_isolation(command: list[str]) -> list[str]:
    """Under -I, -E or -S a Python reads no `sitecustomize` of ours, so it is told to run that file first."""
    program, *words = command
    if not re.fullmatch(r"python(3[\d.]*)?", os.path.basename(program)):
        return command
    options: list[str] = []
    while words and (found := re.fullmatch(r"-([bBdEiIOPqRsSuv]*)(?:([cmWX])(.*))?", words[0], re.DOTALL)):
        flags, letter, value = found.groups()
        if words[0] == "-":
            return command
        words[:1] = [f"-{letter}", value] if value else [f"-{letter}"] if letter else []
        options += [f"-{flag}" for flag in flags]
        if letter in ("c", "m"):
            break
        if letter:
            options, words = options + words[:2], words[2:]
    hook, starter = os.path.join(_SITE, "sitecustomize.py"), os.path.join(os.path.dirname(_SITE), "_script.py")
    code = f"import runpy, sys; runpy.run_path({hook!r}); runpy.run_path({starter!r})['run'](sys.argv[2:])"
    is_plain = words and (words[0] in ("-c", "-m") or not words[0].startswith("-"))
    if not is_plain or not {"-I", "-E", "-S"} & {*options} or code in words:
        return command
    return [program, *options, "-c", code, "--", *words]


# `redirection`, with the fields of `_launch.Redirection` if any is set, and the path of the `program`.
settings = _take_over()
