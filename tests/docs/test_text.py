"""What the pages say besides their commands: links, keys, and the names of commands and flags."""

import json
import re

import jsonschema
import yaml
from support.command_line import commands_of, help_of
from support.engines import ROOT

from docs.pages import PAGES, Page

CHECKED = {"sh", "python", "yaml", "json"}
ONLY_SHOWN = {"text", "ini", "gitignore", "dockerfile", "cmake", "cpp"}


def blocks(*languages):
    return {f"{page.name}:{block.line}": block for page in PAGES.values() for block in page.blocks(*languages)}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = ((ROOT / page.name).parent / path).resolve() if path else ROOT / page.name
    if not (target.exists() and target.is_relative_to(ROOT)):
        return False
    return not anchor or anchor in Page(path, target.read_text()).anchors()


def test_every_relative_link_and_anchor_resolves():
    links = [(page, link) for page in PAGES.values() for link in page.links() if "://" not in link]

    assert links
    assert [(page.name, link) for page, link in links if not leads_somewhere(page, link)] == []


def test_the_readme_links_to_every_page():
    linked = {link.partition("#")[0] for link in PAGES["README.md"].links()}

    assert PAGES.keys() - linked == {"README.md"}


def test_every_block_has_a_known_language():
    assert [place for place, block in blocks().items() if block.language not in CHECKED | ONLY_SHOWN] == []


def test_every_yaml_block_holds_keys_of_a_job(sortie):
    validator = jsonschema.Draft202012Validator(sortie.json("schema"))
    jobs = {place: yaml.safe_load(block.text) for place, block in blocks("yaml").items()}

    assert jobs
    assert [(place, error.message) for place, job in jobs.items() for error in validator.iter_errors(job)] == []


def test_every_json_block_parses():
    assert [json.loads(block.text) for block in blocks("json").values()]


def test_commands_in_sentences_exist_with_their_flags(sortie):
    commands = commands_of(sortie)
    flags = {command: help_of(sortie, command).flags for command in [*commands, "supervise"]}
    mentions = [(page.name, code) for page in PAGES.values() for code in page.mentions() if code.startswith("sortie ")]

    def exists(code):
        named = [command for command in flags if f"{code} ".startswith(f"sortie {command} ")]
        return named and set(re.findall(r"(?<=[ \[])--[a-z-]+", code)) <= flags[named[0]]

    assert mentions
    assert [(name, code) for name, code in mentions if not exists(code)] == []
