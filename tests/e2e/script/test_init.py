"""`sortie init` in a repository that has a script."""

import pytest

ARGPARSE = "import argparse\nparser = argparse.ArgumentParser()\n{}\nprint(parser.parse_args())\n"
BY_HAND = "import sys\nfor word in sys.argv[1:]:\n    assert word.startswith('--')\n    key, value = word.split('=')\n"


@pytest.mark.parametrize(
    ("script", "style"),
    [
        (ARGPARSE.format("parser.add_argument('--lr')"), "sagemaker"),
        (ARGPARSE.format("parser.add_argument('--amp', action='store_true')"), "flags"),
        ("import hydra\n@hydra.main()\ndef main(config): pass\n", "hydra"),
        ("import os\nimport click\n", "flags"),
        ("from lightning.pytorch.cli import LightningCLI\nLightningCLI()\n", "equals"),
        ("exec(open('configurator.py').read())\n", "equals"),
        ("print('no arguments')\n", None),
    ],
)
def test_it_picks_the_style_that_the_script_takes(sortie, script, style):
    sortie.write("train.py", script)
    sortie.write("configurator.py", BY_HAND)

    assert sortie.json("init")["files"] == ["job.yaml"]
    assert sortie.json("plan", "job.yaml")["job"].get("argument_style") == style


def test_it_finds_the_training_script_and_leaves_blanks_for_what_that_needs(sortie):
    needs = "parser.add_argument('data')\nparser.add_argument('-e', '--epochs', type=int, required=True)"
    sortie.write("my repo/tools/train_net.py", ARGPARSE.format(needs))
    for other in ("setup.py", "demo.py", "tests/train.py", ".venv/train.py"):
        sortie.write(f"my repo/{other}", "if __name__ == '__main__': pass\n")
    sortie.write("my repo/trainer.py", "class Trainer: pass\n")

    assert "Fill in args[0], hyperparameters.epochs, then" in sortie("init", "my repo", check=True).out
    assert not (sortie.project / "my repo/train.py").exists()
    assert sortie("check", "my repo/job.yaml").status == 2
    reply = sortie("run", "my repo/job.yaml", "args=[d]", "hyperparameters.epochs=2", check=True)
    assert "data='d', epochs=2" in reply.out


@pytest.mark.parametrize(("other", "named"), [("uv.lock", True), ("requirements.txt", False), ("README", False)])
def test_it_names_a_locked_project_as_the_requirements(sortie, other, named):
    for name in ("train.py", "pyproject.toml", other):
        sortie.write(name, "")

    sortie("init", check=True)

    assert ("requirements: pyproject.toml" in (sortie.project / "job.yaml").read_text()) == named
