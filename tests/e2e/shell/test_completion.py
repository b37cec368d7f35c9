"""Tab, pressed in the real shells."""

import os
import pty
import re
import select
import subprocess

import pytest
from support.engines import ROOT, program
from support.sortie import PROGRAM
from support.waiting import wait_until

# For each way to load the script: the shell, and its first line.
SHELLS = {
    "bash": (["bash", "--norc"], 'set -u; eval "$(sortie completion bash)"'),
    "zsh": (["zsh", "-f"], 'bindkey -e; autoload compinit; compinit -D -u; eval "$(sortie completion zsh)"'),
    "zsh from fpath": (["zsh", "-f"], "bindkey -e; fpath=(~/functions $fpath); autoload compinit; compinit -D -u"),
    "fish": (["fish", "--no-config"], "sortie completion fish | source"),
}
# What is typed before Tab, and the words afterwards. `|` is typed after Tab, so it shows whether a space was added.
LINES = [
    ("stat", ["status", "|"]),
    ("recipes sh", ["recipes", "show", "|"]),
    ("help insta", ["help", "instances", "|"]),
    ("superv", ["superv|"]),
    ("run job.yaml --deta", ["run", "job.yaml", "--detach", "|"]),
    ("run --on slurm jo", ["run", "--on", "slurm", "job.yaml", "|"]),
    ("run my", ["run", "my job.yaml", "|"]),
    ("run 'my job.yaml' --on nig", ["run", "my job.yaml", "--on", "night", "|"]),
    ("run job.yaml --on=kub", ["run", "job.yaml", "--on=kubernetes", "|"]),
    ("run job.yaml instance_cou", ["run", "job.yaml", "instance_count=|"]),
    ("run job.yaml slur", ["run", "job.yaml", "slurm.|"]),
    ("run job.yaml slurm.partit", ["run", "job.yaml", "slurm.partition=|"]),
    ("run job.yaml distribution=torchr", ["run", "job.yaml", "distribution=torchrun", "|"]),
    ("run job.yaml requirements=requ", ["run", "job.yaml", "requirements=requirements.txt", "|"]),
    ("deploy last endpoint_n", ["deploy", "last", "endpoint_name=|"]),
    ("fetch la", ["fetch", "last", "|"]),
    ("fetch last re", ["fetch", "last", "results/|"]),
    ("list --state fa", ["list", "--state", "failed", "|"]),
    ("stop last la", ["stop", "last", "last", "|"]),
    ("run -- python requ", ["run", "--", "python", "requirements.txt", "|"]),
    ("status jo", ["status", "jo|"]),
]


class Terminal:
    def __init__(self, sortie, command):
        self._keys, screen = pty.openpty()
        self._words = sortie.home.parent / "words"
        self.shown = b""
        streams = {"stdin": screen, "stdout": screen, "stderr": screen}
        variables = sortie.env | {"TERM": "xterm"}
        self._shell = subprocess.Popen(["setsid", "--ctty", *command], **streams, cwd=sortie.project, env=variables)
        os.close(screen)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._shell.kill()
        self._shell.wait()
        os.close(self._keys)

    def type(self, keys):
        os.write(self._keys, keys.encode())

    def words_after_tab(self, line):
        self._words.write_text("")
        self.type(f"sortie {line}\t\\| end\x01printf >>{self._words} '%s\\n' \r")
        wait_until(self._has_printed, f"the shell to complete {line}")
        return self._words.read_text().splitlines()[1:-1]

    def _has_printed(self):
        while select.select([self._keys], [], [], 0)[0]:
            self.shown += os.read(self._keys, 1 << 16)
        return self._words.read_text().endswith("end\n")


@pytest.mark.parametrize("way", SHELLS)
def test_tab_completes_commands_flags_paths_targets_and_keys(sortie, way):
    command, first_line = SHELLS[way]
    program(command[0], command[0])
    sortie.add_to_path(PROGRAM.parent)
    sortie.job({})
    sortie.job({"targets": {"night": {}}}, "my job.yaml")
    sortie.write("requirements.txt", "")
    sortie.write("results/kept", "")
    sortie.write(f"{sortie.env['HOME']}/functions/_sortie", sortie("completion", "zsh").out)
    sortie.write(f"{sortie.env['XDG_DATA_HOME']}/fish/generated_completions/.done", "")  # Else fish reads all manuals.

    with Terminal(sortie, command) as terminal:
        terminal.type(first_line + "\r")
        completed = [(line, terminal.words_after_tab(line)) for line, _ in LINES]

    assert completed == LINES


def offered(sortie, line):
    return [row.split("\t")[0] for row in sortie("complete", f"sortie {line}", check=True).out.splitlines()[1:]]


def test_every_command_and_flag_of_the_help_is_offered(sortie):
    commands = re.findall(r"^  ([a-z]+(?: [a-z]+)?)  +[A-Z]", sortie("--help").out, re.MULTILINE)

    assert set(offered(sortie, "")) == {command.split()[0] for command in commands}
    for command in commands:
        flags = re.findall(r"^ +(?:-\w, +)?(--[a-z-]+)", sortie(*command.split(), "--help").out, re.MULTILINE)
        assert set(offered(sortie, f"{command} --")) >= set(flags) >= {"--json"}


def test_runs_are_offered_by_id(sortie):
    run = sortie.json("run", sortie.job({"command": ["true"]}))["id"]

    assert offered(sortie, "logs -f ") == ["last", run]


def test_a_target_that_a_shell_would_act_on_is_not_offered(sortie):
    sortie.job({"targets": {"t$(date)": {}, "t;ls": {}, "t\nu": {}, "tame": {}}})

    assert offered(sortie, "run job.yaml --on t") == ["tame"]


@pytest.mark.parametrize("job", ["broken.yaml", "missing.yaml", "-", "."])
def test_a_job_file_that_cannot_be_read_still_leaves_the_back_ends(sortie, job):
    sortie.write("broken.yaml", "a: [")

    assert offered(sortie, f"run {job} --on sl") == ["slurm"]


def test_another_shell_is_refused_with_those_that_there_are(sortie):
    assert "bash, zsh or fish" in sortie.json("completion", "tcsh", status=2)["findings"][0]["hint"]
    assert sortie.json("completion", "zsh")["text"] == (ROOT / "src/cli/completion/sortie.zsh").read_text()
