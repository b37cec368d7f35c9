"""How a script, a module, a notebook and their children come to use Sortie."""

import json
import re
import venv
from pathlib import Path

import pytest
from sortie import _shell_commands

FIT = """
from sagemaker.pytorch import PyTorch
def fit():
    PyTorch("train.py", role="Training", instance_type="ml.m5.large", framework_version="2.5.1").fit()
if __name__ == "__main__":
    fit()
"""
SHOW = """
import json, os, sys
paths = [sys.argv, __file__, sys.path[0], __name__, __package__, sys.modules["__main__"].__dict__ is globals()]
print(json.dumps([paths, getattr(sys, "own_site", None), sys.flags.isolated, dict(os.environ), len(sys.path)]))
"""
# Each way to start `python ARGUMENTS`.
STARTS = {
    "subprocess": "subprocess.run([sys.executable, *words], check=True)",
    "shell": "assert os.system(shlex.join(['python3', *words])) == 0",
    "own environment": "subprocess.run([sys.executable, *words], env={'PATH': os.environ['PATH']} | homes, check=True)",
    "own PYTHONPATH": "os.environ['PYTHONPATH'] = '.'; assert os.system(shlex.join(['python3', *words])) == 0",
    "shell's PYTHONPATH": "subprocess.run(f'PYTHONPATH=. {sys.executable} {words[0]}', shell=True, check=True)",
    "exported PYTHONPATH": "assert os.system(f'cd . && export PYTHONPATH=.; python3 {words[0]}') == 0",
    "env's PYTHONPATH": "subprocess.run(['env', 'PYTHONPATH=.', sys.executable, *words], check=True)",
    "bash -c": "subprocess.run(['bash', '-c', f'env A=1 PYTHONPATH=. python3 {words[0]}'], check=True)",
    "isolated": "subprocess.run([sys.executable, '-IW', 'ignore', *words], check=True)",
    "exec": "os.execve(sys.executable, [sys.executable, *words], dict(os.environ))",
    "posix_spawn": "os.waitpid(os.posix_spawn(sys.executable, [sys.executable, *words], os.environ), 0)",
    "grandchild": "subprocess.run([sys.executable, '-c', f'import os; os.system(\"python3 {words[0]}\")'])",
}
PARENT = """
import os, shlex, subprocess, sys
words = sys.argv[1:]
homes = {name: value for name, value in os.environ.items() if "HOME" in name}
"""
NOTEBOOK = f"""
%load_ext sortie
import sortie, sys; sortie.install()
%reload_ext sortie
{FIT}
print("from", PyTorch.__module__)
!{{sys.executable}} -c 'import sagemaker; print(sagemaker.Session)'
"""
SPAWN = """
import multiprocessing, one
if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(one.fit)
    print("went on")
"""


@pytest.mark.parametrize("start", STARTS.values(), ids=STARTS)
def test_a_python_that_the_script_starts_gets_sortie_with_the_same_options(project, python, cloud, start):
    project.write("one.py", FIT)
    project.write("all.py", PARENT + start)

    reply = python("-m", "sortie", "--on", "local", "--set", "hyperparameters.more=1", "all.py", "one.py")

    assert "trained with ['--more', '1']" in reply.out
    assert not cloud.calls


@pytest.mark.parametrize("way", ["subprocess", "own PYTHONPATH", "shell's PYTHONPATH", "env's PYTHONPATH", "isolated"])
def test_a_child_starts_as_it_always_did(project, python, way):
    project.write("show.py", SHOW)
    project.write("all.py", PARENT + STARTS[way])
    site = project.write("site/sitecustomize.py", "import sys; sys.own_site = True").parent
    env = {"PYTHONPATH": f"{project.env['PYTHONPATH']}:{site}", "SAGEMAKER_ADMIN_CONFIG_OVERRIDE": "own"}

    plain, ours = (
        python(*words, "all.py", "show.py", env=env).json for words in ([], ["-m", "sortie", "--on", "local"])
    )

    assert ours == plain
    assert ours[1] is (True if way == "subprocess" else None)


@pytest.mark.parametrize(
    ("text", "changed"),
    [
        ("A='b c' PYTHONPATH=~/a python", "A='b c' PYTHONPATH='/our site':~/a python"),
        ("true|(PYTHONPATH= python)", "true|(PYTHONPATH='/our site' python)"),
        ("echo PYTHONPATH=. 'a; PYTHONPATH=.' \"\nPYTHONPATH=.\"", None),
        ("cat <<END\nPYTHONPATH=.\nEND", None),
    ],
)
def test_only_an_assignment_to_pythonpath_is_changed_in_a_command(text, changed):
    assert _shell_commands.in_text(text, "/our site") == (changed or text)


def test_a_python_in_which_sortie_is_installed_gets_it_whatever_a_shell_does(project, python, cloud):
    venv.create("env", symlinks=True)
    [packages] = Path("env").glob("lib/*/site-packages")
    for name in ("sortie", "sortie-children.pth"):
        (packages / name).symlink_to(Path(project.env["PYTHONPATH"], name))
    project.write("one.py", "import sagemaker, sortie._launch; print(sortie._launch.redirection.on)")
    project.write("all.sh", "export PYTHONPATH=.\nfor each in -B -I -E; do env/bin/python $each one.py; done")
    project.write(
        "all.py", "import os, subprocess as s; os.system('sh all.sh'); s.run(['env/bin/python', '-I', 'one.py'])"
    )

    reply = python("-m", "sortie", "--on", "local", "all.py")
    alone = python("-c", "import sys; print('sortie' in sys.modules)", interpreter="env/bin/python")

    assert (reply.out, reply.err, alone.out) == ("local\n" * 4, "", "False\n")


def test_a_child_of_another_python_gets_sortie_if_it_can_and_else_just_runs(
    project, python, python38_bin, python39_bin
):
    project.write("one.py", FIT)
    project.write("all.py", "import subprocess, sys; subprocess.run(sys.argv[1:], check=True)")
    trial = ["-m", "sortie", "--on", "local", "all.py"]

    assert "trained with []" in python(*trial, python39_bin / "python", "one.py").out
    for options in ([], ["-I"]):
        reply = python(*trial, python38_bin / "python", *options, "-c", "import sys; print(sys.argv)", "a")
        assert (reply.out, reply.err) == ("['-c', 'a']\n", "")


def test_a_job_is_no_child_of_the_script(project, python):
    project.write("one.py", FIT)
    project.write("train.py", "import os, sys; print('has', 'sortie' in sys.modules, 'SORTIE_DROP_IN' in os.environ)")

    assert "has False False" in python("-m", "sortie", "--on", "local", "one.py").out


def test_a_spawned_process_trains_here_or_exports_its_job(project, python, cloud):
    project.write("one.py", FIT)
    project.write("all.py", SPAWN)

    assert "trained with []" in python("-m", "sortie", "--on", "local", "all.py").out
    reply = python("-m", "sortie", "--export", "all.py")

    project.write("job.yaml", reply.out)
    assert project.json("plan", "job.yaml")["job"]["entry_point"] == "train.py"
    assert "went on" not in reply.err
    assert not cloud.calls


@pytest.mark.slow
def test_the_real_sdk_starts_nothing_in_a_child_that_a_shell_has_cut_off(project, python, sdk_bin, aws, bed):
    aws.serve_in(bed)
    project.write("one.py", FIT)
    project.write("one.sh", "PYTHONPATH=. $1 one.py")
    project.write("all.py", "import os, sys; print('status', os.system(f'sh one.sh {sys.executable}'))")

    reply = python("-m", "sortie", "--on", "local", "all.py", interpreter=sdk_bin / "python", bed=bed, env=aws.env)

    assert "has lost the PYTHONPATH of `python -m sortie`" in reply.err
    assert "status 256" in reply.out
    assert not aws.calls


@pytest.mark.parametrize("program", [["lab/show.py"], ["-m", "lab.show"], ["-mlab.show"], ["-m", "lab"]], ids=" ".join)
def test_a_script_or_a_module_starts_as_python_starts_it(project, python, program):
    project.write("lab/__init__.py", "")
    project.write("lab/show.py", SHOW)
    project.write("lab/__main__.py", "from . import __doc__\n" + SHOW)
    words = [*program, "--on", "x", "--", "-m", "--help"]

    assert python("-m", "sortie", "--on", "local", *words).json == python(*words).json


@pytest.mark.parametrize(
    "words", [[], ["-m"], ["-m", "lab.absent"], ["absent.py"], ["--what", "train.py"]], ids=" ".join
)
def test_a_program_that_cannot_be_found_is_a_usage_error(python, words):
    assert "usage: python -m sortie" in python("-m", "sortie", *words, status=2).err


def test_a_script_finds_its_own_folder_after_it_has_left_it(project, python):
    project.write("src/train.py", "print('from src')")
    lines = "import os, pathlib; os.chdir('..')\n" + FIT.replace(
        "role=", "source_dir=pathlib.Path(__file__).parent / 'src', role="
    )
    project.write("launch.py", lines)

    assert "from src" in python("-m", "sortie", "--on", "local", "launch.py").out


def test_a_notebook_loads_the_extension(project, python, sdk_bin, aws, bed):
    aws.serve_in(bed)
    aws.iam.add_role("Training")
    project.write("cells.ipy", NOTEBOOK)

    reply = python("-m", "IPython", "--no-banner", "cells.ipy", interpreter=sdk_bin / "python", bed=bed, env=aws.env)

    assert "from sortie.pytorch.estimator" in reply.out
    assert "sortie.session.Session" in reply.out
    assert "Warning" not in reply.err
    assert project.json("list")[0]["name"] == aws.sagemaker.job.name


def test_an_sdk_that_was_imported_first_is_replaced_and_named(project, python):
    project.write("sagemaker/__init__.py", "Session = 'real'")
    code = "import sagemaker, sortie; sortie.install(); import sagemaker; sortie.install(); print(sagemaker.Session)"

    reply = python("-W", "always", "-c", code)

    assert reply.err.count("the real SageMaker SDK was imported first") == 1
    assert "sortie.session.Session" in reply.out


def test_install_does_not_end_a_trial(project, python, cloud):
    project.write("launch.py", "import sortie; sortie.install()" + FIT)

    assert "trained with []" in python("-m", "sortie", "--on", "local", "launch.py").out
    assert not cloud.calls


def test_unsupported_names_are_warned_of_before_the_first_line(project, python):
    project.write(
        "launch.py",
        """import sys; print("first line", file=sys.stderr)
import sagemaker as sm
from sagemaker.pytorch import PyTorch
def later():
    from sagemaker.workflow.pipeline import Pipeline
    from sagemaker.pytorch import PyTorchModel, PyTorchProcessor
    estimator = PyTorch(sagemaker_session=sm.session.Session())
    estimator.latest_training_job.name, sm.__version__, sm.processing.Processor
    estimator.register()
""",
    )

    said = python("-m", "sortie", "launch.py").err.splitlines()

    assert [re.sub(r": warning: Sortie does not support sagemaker(\S+);.*", r" \1", line) for line in said] == [
        "launch.py:5 .workflow",
        "launch.py:6 .pytorch.PyTorchProcessor",
        "launch.py:8 .processing",
        "launch.py:9 .pytorch.PyTorch.register",
        "first line",
    ]


@pytest.mark.parametrize(
    ("lines", "status", "said"),
    [
        ("PyTorch(**usual, checkpoint_local_path='/opt/ml/c').fit()", 0, r"launch.py:3:18: warning: checkpoint_local"),
        ("e = PyTorch(\n    max_run=-1,\n    **usual)\ne.fit()", 2, "launch.py:4:5: error: max_run"),
        ("e = PyTorch(**usual)\ne.max_run = -1\ne.fit()", 2, "launch.py:4:1: error: max_run"),
        ("e = PyTorch(**usual | {'role': None})\ne.fit()", 2, "launch.py:4:1: error: role"),
        ("t = ModelTrainer(role='a b', training_image='own:1')\nt.train()", 2, r"launch.py:3:\d+: error: role"),
        ("Model('own:1').deploy(1, 'ml.m5.large')", 2, "launch.py:3: error: role"),
    ],
)
def test_a_finding_points_at_the_scripts_line(project, python, usual, lines, status, said):
    imports = (
        "from sagemaker.pytorch import PyTorch; from sagemaker.train import ModelTrainer; from sagemaker import Model"
    )
    project.write("launch.py", f"{imports}\nusual = {json.dumps(usual)}\n{lines}\n")

    reply = python("-m", "sortie", "launch.py", status=status)

    assert re.search(f"^{said}", reply.out + reply.err, re.MULTILINE), str(reply)
    assert "<stdin>" not in reply.out + reply.err
