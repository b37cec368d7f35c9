"""The package's own functions, on jobs that run on this machine."""

import math
import os
import pickle
import pty
import signal
import subprocess
import sys

import pytest
import sortie as package
from support.waiting import wait_until

SAVES_ON_SIGTERM = """
import os, pathlib, signal, sys, time
def save(*_):
    time.sleep(1)  # A second Ctrl-C would kill the job before this ends.
    pathlib.Path(os.environ["SM_MODEL_DIR"], "saved").touch()
    sys.exit()
signal.signal(signal.SIGTERM, save)
pathlib.Path(os.environ["READY"]).touch()
time.sleep(600)
"""


def test_a_run_shows_its_log_and_gives_its_results(project, capsys):
    project.write("train.py", "import os, sys; print('é', *sys.argv[1:]); open(os.environ['SM_MODEL_DIR'] + '/w', 'w')")

    run = package.run(project.job({"entry_point": "train.py"}), "hyperparameters.epochs=3")

    assert "é --epochs 3" in capsys.readouterr().out
    assert (run.state, run.exit_code, run.backend) == ("succeeded", 0, "local")
    assert "é --epochs 3" in package.attach("last").logs(node=0)
    assert (run.fetch("results") / "model/w").exists()


def test_a_run_gives_its_metrics_and_a_report(project):
    project.write("train.py", "print('loss=2 step 7'); print('loss=-inf')")
    run = package.run({"entry_point": "train.py", "metric_definitions": [{"Name": "loss", "Regex": r"loss=(\S+)"}]})

    found = run.metrics(define={"step": r"step (\d+)"})

    assert {name: [each["value"] for each in found[name]] for name in found} == {"loss": [2, -math.inf], "step": [7]}
    assert run.name in run.report("pages/run.html").read_text(encoding="utf-8")
    assert run.report["state"] == "succeeded"


def test_a_job_that_fails_raises_with_its_run(project):
    project.write("train.py", "raise SystemExit(7)")

    with pytest.raises(package.JobFailed) as failure:
        package.run({"entry_point": "train.py"})

    assert failure.value.run.exit_code == 7
    assert pickle.loads(pickle.dumps(failure.value)).run.id == failure.value.run.id
    assert package.run({"entry_point": "train.py"}, check=False).state == "failed"


def test_a_detached_run_can_be_stopped(project):
    project.write("train.py", "import time; time.sleep(600)")
    run = package.run({"entry_point": "train.py"}, wait=False)

    assert run.stop(kill=True).state == "stopped"
    with pytest.raises(package.JobFailed, match="stopped"):
        package.attach(run.id).wait()


def test_all_findings_come_in_one_exception_with_their_places(project):
    project.write("job.yaml", "entry_point: absent.py\ninstance_cuont: 2\n")

    with pytest.raises(package.InvalidJob) as refusal:
        package.check("job.yaml")

    assert [(each.key, each.line) for each in refusal.value.findings] == [("entry_point", 1), ("instance_cuont", 2)]
    assert "job.yaml:2:1: error: instance_cuont: unknown key [job.unknown-key]\n  hint: did" in str(refusal.value)
    assert package.load("job.yaml")["entry_point"] == "absent.py"


def test_a_map_interpolates_as_a_file_does_and_takes_python_values(project):
    values = {"name": "${vars.name}", "path": project.project, "sizes": (1, 2), "most": math.inf, "least": -math.inf}
    job = {"entry_point": "train.py", "vars": {"name": "x"}, "hyperparameters": values, "argument_style": "flags"}

    words = package.plan(job)["node"]["args"]

    assert words == [
        "--name",
        "x",
        "--path",
        str(project.project),
        "--sizes",
        "1",
        "2",
        "--most",
        "inf",
        "--least",
        "-inf",
    ]
    with pytest.raises(TypeError, match=r"hyperparameters\.odd: a job cannot hold a builtins\.object"):
        package.plan({"hyperparameters": {"odd": object()}})


def test_a_missing_program_is_named(project):
    os.environ["SORTIE_PROGRAM"] = "/absent/sortie"
    with pytest.raises(package.SortieError, match="/absent/sortie"):
        package.plan({})


@pytest.mark.parametrize("sent_to", ["the interpreter", "its group", "its terminal"])
def test_one_ctrl_c_stops_a_local_job_and_lets_it_save(project, sent_to):
    project.write("train.py", SAVES_ON_SIGTERM)
    ready = project.project / "ready"
    job = project.job({"entry_point": "train.py", "environment": {"READY": ready}})
    keyboard, terminal = pty.openpty()
    at_terminal = ["setsid", "--ctty"] if sent_to == "its terminal" else ["setsid"]
    script = f"import sortie\ntry: sortie.run({job!r})\nexcept KeyboardInterrupt: raise SystemExit(42)"
    with subprocess.Popen([*at_terminal, sys.executable, "-c", script], stdin=terminal) as process:
        wait_until(ready.exists, "the script to start")
        if sent_to == "its terminal":
            os.write(keyboard, b"\x03")
        else:
            (os.killpg if sent_to == "its group" else os.kill)(process.pid, signal.SIGINT)
        assert process.wait(timeout=300) == 42
    os.close(keyboard)
    os.close(terminal)

    run = package.attach("last")
    assert run.state == "stopped"
    assert (run.folder / "model/saved").exists()


def test_importing_loads_nothing_and_says_nothing(python):
    reply = python("-S", "-c", "import sys; had = {*sys.modules}; import sortie; print({*sys.modules} - had)")

    assert (reply.out, reply.err) == ("{'sortie'}\n", "")


def test_the_oldest_python_imports_every_module_and_runs_a_script(project, python, python39_bin):
    project.write(
        "launch.py",
        """
import importlib, pkgutil, sortie
for module in pkgutil.walk_packages(sortie.__path__, "sortie."):
    if module.name != "sortie.workflow":
        importlib.import_module(module.name)
from sagemaker.pytorch import PyTorch
PyTorch("train.py", hyperparameters={"epochs": 2}).fit()
""",
    )

    reply = python("-m", "sortie", "--on", "local", "launch.py", interpreter=python39_bin / "python")

    assert "trained with ['--epochs', '2']" in reply.out
