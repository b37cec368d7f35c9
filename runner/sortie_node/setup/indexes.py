"""Where packages come from. A private name must never be asked of the public index.

Addresses go in variables: one may hold a password, and any user can read a program's arguments.
"""

from __future__ import annotations

import os
import sys

UV_SOURCES = ("UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS", "UV_CONFIG_FILE")
# All get the private index, since an empty one would not undo that of pip.conf.
INDEX_VARIABLES = ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX", "UV_EXTRA_INDEX_URL")
# pip's setting: uv's variable, and what it puts between several values.
IN_UV = {
    "index-url": ("UV_DEFAULT_INDEX", " "),
    "extra-index-url": ("UV_EXTRA_INDEX_URL", " "),
    "find-links": ("UV_FIND_LINKS", ","),
}


def private_index(environment: dict[str, str]) -> dict[str, str]:
    """The installer's variables for the repository that CA_REPOSITORY_ARN names, if any."""
    if not environment.get("CA_REPOSITORY_ARN"):
        return {}
    from ..aws.codeartifact import index_url

    return dict.fromkeys(INDEX_VARIABLES, index_url(environment["CA_REPOSITORY_ARN"], environment))


def pips_sources_for_uv(environment: dict[str, str]) -> tuple[dict[str, str], list[str]]:
    """uv reads none of pip's settings. These variables and options tell it, unless it has sources of its own."""
    config_home = environment.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    has_own_file = any(os.path.exists(f"{folder}/uv/uv.toml") for folder in (config_home, "/etc"))
    if has_own_file or any(map(environment.get, UV_SOURCES)):
        return {}, []
    settings = _pip_settings(environment, config_home)
    variables = {name: gap.join(settings[key].split()) for key, (name, gap) in IN_UV.items() if settings.get(key)}
    has_no_index = settings.get("no-index", "").lower() in ("1", "true", "yes", "on")
    return variables, ["--no-index"] if has_no_index else []


def _pip_settings(environment: dict[str, str], config_home: str) -> dict[str, str]:
    """Read here, since there may be no pip to ask. Source: "Configuration" in pip's manual."""
    import configparser

    folders = ("/etc/xdg/pip", "/etc", os.path.expanduser("~/.pip"), f"{config_home}/pip", sys.prefix)
    files = configparser.RawConfigParser(strict=False)
    if environment.get("PIP_CONFIG_FILE") != os.devnull:
        files.read([*(f"{folder}/pip.conf" for folder in folders), environment.get("PIP_CONFIG_FILE", "")])
    pairs = [pair for section in ("global", "install") if section in files for pair in files[section].items()]
    pairs += [(name[len("PIP_") :], value) for name, value in environment.items() if name.startswith("PIP_") and value]
    return {name.lower().replace("_", "-"): value for name, value in pairs}
