"""The manual page, as `man` shows it."""

import re
import subprocess

from support.command_line import commands_of, help_of
from support.engines import program


def test_it_has_every_command_flag_and_example_of_the_help(sortie):
    man = [program("man", "man-db"), "--warnings=w", "--local-file", "-"]
    variables = sortie.env | {"MANWIDTH": "80"}

    shown = subprocess.run(man, input=sortie("manual").out, env=variables, capture_output=True, text=True, check=True)

    assert shown.stderr == ""
    sections = dict(re.findall(r"^   ([a-z][a-z ]*)\n((?: {7}.*\n|\n)+)", shown.stdout, re.MULTILINE))
    assert list(sections) == commands_of(sortie)
    for command, section in sections.items():
        told = help_of(sortie, command)
        assert told.flags - {"--help", "--json"} <= set(re.findall(r"--[a-z-]+", section))
        assert " ".join(told.example.split()) in " ".join(section.split())
    assert f"Sortie {sortie.json('--version')['version']}" in shown.stdout
