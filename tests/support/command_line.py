"""What the program's --help says."""

import re
from dataclasses import dataclass


@dataclass
class Help:
    flags: set[str]
    example: str


def commands_of(sortie):
    return re.findall(r"^  ([a-z]+(?: [a-z]+)?)  +[A-Z]", sortie("--help", check=True).out, re.MULTILINE)


def help_of(sortie, command):
    usage, rest = sortie(*command.split(), "--help", check=True).out.split("example:")
    flags = re.findall(r"^ +(?:-\w, +)?(--[a-z-]+)", usage, re.MULTILINE)
    return Help(set(flags), rest.split("\n\n")[0].strip())
