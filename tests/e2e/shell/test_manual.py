"""The manual page, as `man` shows it."""

import re
import subprocess

from support.engines import program


def test_it_has_every_command_flag_and_example_of_the_help(sortie):
    man = [program("man", "man-db"), "--warnings=w", "--local-file", "-"]
    variables = sortie.env | {"MANWIDTH": "80"}

    shown = subprocess.run(man, input=sortie("manual").out, env=variables, capture_output=True, text=True, check=True)

    assert shown.stderr == ""
    sections = dict(re.findall(r"^   ([a-z][a-z ]*)\n((?: {7}.*\n|\n)+)", shown.stdout, re.MULTILINE))
    assert list(sections) == re.findall(r"^  ([a-z]+(?: [a-z]+)?)  +[A-Z]", sortie("--help").out, re.MULTILINE)
    for command, section in sections.items():
        usage, example = sortie(*command.split(), "--help").out.split("example:")
        flags = set(re.findall(r"^ +(?:-\w, +)?(--[a-z-]+)", usage, re.MULTILINE)) - {"--help", "--json"}
        assert flags <= set(re.findall(r"--[a-z-]+", section))
        assert " ".join(example.split()) in " ".join(section.split())
    assert f"Sortie {sortie.json('--version')['version']}" in shown.stdout
