"""Every command and Python block of the manual works as it is written."""

import pytest
from support.command_line import commands_of, help_of

from docs.pages import PAGES, Page
from docs.reader import Reader
from docs.scenes import MARKS, SCENES

# How a step starts, and why it is not run here.
NOT_RUN = {
    "./dev test": "it runs these tests; .ci/run runs it",
    "./dev package": ".ci/full runs it",
    "./dev build installable": "`./dev test` builds that target",
    "./dev exec cmake --install": "tests/e2e/library installs the build",
    "cmake -S . -B build": "tests/e2e/library builds the example",
    "build/launch ": "tests/e2e/library runs the example",
    "micromamba ": "`./dev` makes the environment from the same file",
    "pip install --no-build-isolation": "tests/packages installs from git, in .ci/full",
    '"$(./dev env sdk)/bin/python" tools/refresh_catalog.py': "it writes to src/; tests/aws runs it on a copy",
    "python3 DIR/runner.pyz": "a node's command, with which every run starts",
    "def test_": "an excerpt of a test",
    "sortie.enter(aws)": "an excerpt of a test",
}


def steps_to_run(page):
    return [step for step in page.steps() if not step.text.startswith(tuple(NOT_RUN))]


def follow(page, sortie, request):
    reader = Reader(page, sortie, request.getfixturevalue)
    if page.name in SCENES:
        SCENES[page.name](reader)

    for step in steps_to_run(page):
        reader.follow(step)

    for run in sortie.json("list"):
        assert sortie.json("wait", run["id"])["state"] == "succeeded"


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=MARKS.get(name, ())) for name, page in PAGES.items() if steps_to_run(page)],
)
def test_a_page_can_be_followed(name, sortie, request):
    follow(PAGES[name], sortie, request)


@pytest.mark.bed("docker")
def test_the_examples_of_the_help_can_be_followed(sortie, request):
    examples = [help_of(sortie, command).example for command in ["", *commands_of(sortie)]]

    follow(Page("--help", "```sh\n" + "\n".join(examples) + "\n```\n"), sortie, request)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("Do:\n\n    sortie list\n    sortie plan job.yaml \\\n      --soon\n", r"(?s)new.md:4: .*exit status 2"),
        ("```sh\nsortie status last | cat  # none yet\n```\n", "exit status 2"),
        ("```sh\nsortie stauts && true\n```\n", "exit status 2"),
        ("```yaml\ncolour: red\n```\n\n| to | run |\n|---|---|\n| look | `sortie check job.yaml` |\n", "unknown-key"),
        ("```python\nimport sortie\nsortie.fly()\n```\n", "AttributeError"),
        ("```sh\ndate\n```\n", "no scene provides `date`"),
    ],
    ids=["indented", "pipe", "chain", "table", "python", "another program"],
)
def test_a_new_page_with_a_bad_step_fails_without_being_registered(text, complaint, sortie, request):
    with pytest.raises(pytest.fail.Exception, match=complaint):
        follow(Page("new.md", text), sortie, request)


def test_no_scene_or_excuse_outlives_its_step():
    steps = [step.text for page in PAGES.values() for step in page.steps()]

    assert [start for start in NOT_RUN if not any(step.startswith(start) for step in steps)] == []
    assert [name for name in SCENES.keys() - {"--help"} if not steps_to_run(PAGES[name])] == []
