"""Reads the Markdown pages: their blocks, commands, links and headings."""

import re
from collections import Counter
from dataclasses import dataclass

from support.engines import ROOT

_PATTERNS = ("*.md", "docs/**/*.md", "examples/*/README.md", "runner/README.md")
_BLOCK = re.compile(
    r"^(?P<margin> *)```(?P<language>\w*)\n(?P<fenced>(?:.*\n)*?)(?P=margin)```$"
    r"|(?<=\n\n)(?P<indented>(?: {4}.*\n)+)",
    re.MULTILINE,
)
_TABLE = re.compile(r"^(\|.*)\n\|[-|]+\n((?:\|.*\n)+)", re.MULTILINE)
_CODE = re.compile(r"`([^`]+)`")
_COMMAND = re.compile(r"^ *([^#\s](?:.*\\\n)*.*)", re.MULTILINE)


@dataclass(frozen=True, order=True)
class Block:
    line: int
    language: str
    text: str


@dataclass(frozen=True)
class Page:
    """`name` is its path from the top of the repository."""

    name: str
    text: str

    def blocks(self, *languages):
        """The blocks of these languages, or all. An indented one is `sh`."""
        found = [
            Block(self._line(match.start(part)), "sh" if part == "indented" else match["language"], match[part])
            for match in _BLOCK.finditer(self.text)
            for part in ["indented" if match["indented"] else "fenced"]
        ]
        return [block for block in found if not languages or block.language in languages]

    def steps(self):
        """What a reader runs, in order: each shell command, each Python block, and the code in a column `run`."""
        commands = [
            Block(block.line + block.text.count("\n", 0, match.start()), "sh", match[1])
            for block in self.blocks("sh")
            for match in _COMMAND.finditer(block.text)
        ]
        return sorted([*commands, *self._commands_in_tables(), *self.blocks("python")], key=lambda step: step.line)

    def mentions(self):
        """The code within sentences and tables."""
        return [" ".join(code.split()) for code in _CODE.findall(self._prose())]

    def links(self):
        return re.findall(r"\]\(([^)\s]+)\)", _CODE.sub("", self._prose()))

    def anchors(self):
        """As GitHub makes them of the headings."""
        headings = re.findall(r"^#+ (.*)", self._prose(), re.MULTILINE)
        counts = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
        return {f"{name}-{index}" if index else name for name, count in counts.items() for index in range(count)}

    def _commands_in_tables(self):
        for table in _TABLE.finditer(self.text):
            if "run" in (headings := _cells(table[1])):
                for line, row in enumerate(table[2].splitlines(), self._line(table.start(2))):
                    yield from (Block(line, "sh", code) for code in _CODE.findall(_cells(row)[headings.index("run")]))

    def _prose(self):
        return _BLOCK.sub("", self.text)

    def _line(self, offset):
        return self.text.count("\n", 0, offset) + 1


def _cells(row):
    return [cell.strip().replace(r"\|", "|") for cell in re.split(r"(?<!\\)\|", row)]


PAGES = {
    name: Page(name, (ROOT / name).read_text())
    for name in sorted(str(path.relative_to(ROOT)) for pattern in _PATTERNS for path in ROOT.glob(pattern))
}
