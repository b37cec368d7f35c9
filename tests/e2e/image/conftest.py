import json
import sys
import uuid

import pytest

# Keeps each call, and hands it on. ECR's hosts become the bed's registry, so nothing is sent to them.
_SPY = """#!{python}
import json, os, re, subprocess, sys
args = sys.argv[1:]
text = sys.stdin.read()
with open({log!r}, "a") as log:
    log.write(json.dumps({{"args": args, "input": text}}) + "\\n")
real = [re.sub(r"^\\d{{12}}\\.dkr\\.ecr\\.[^/]*", {registry!r}, word) for word in args]
status = subprocess.run(["/usr/bin/env", "PATH={path}", "docker", *real], input=text.encode()).returncode
sys.exit(status)
"""


class Spy:
    def __init__(self, sortie, docker, folder):
        folder.mkdir()
        self._log = folder / "calls"
        self._log.touch()
        text = _SPY.format(python=sys.executable, log=str(self._log), registry=docker.registry, path=sortie.env["PATH"])
        (folder / "docker").write_text(text)
        (folder / "docker").chmod(0o755)
        sortie.add_to_path(folder)

    def calls(self, verb):
        calls = map(json.loads, self._log.read_text().splitlines())
        return [call for call in calls if verb in (None, call["args"][0])]


@pytest.fixture
def spy(sortie, docker, tmp_path):
    """What the program asks of Docker."""
    return Spy(sortie, docker, tmp_path / "spy")


@pytest.fixture
def name():
    """A repository that no other test uses."""
    return f"lab/t{uuid.uuid4().hex[:12]}"
