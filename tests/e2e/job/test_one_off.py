"""Jobs without a job file, and the words after `--`."""

import json
import os

import pytest

ECHO = "import json, sys; print(json.dumps(sys.argv[1:]))"
AWKWARD = ["--json", "--help", "--on", "-d", "--", "a=b", "${vars.x}", "\\${x}", "???", "", "two words", "010"]
SAGEMAKER = "{backend: sagemaker, role: r, instance_type: ml.g5.xlarge, region: us-west-2, framework_version: 2.5.1}"


@pytest.fixture(autouse=True)
def project(sortie):
    sortie.write("train.py", ECHO)
    sortie.write("pkg/train.py", ECHO)


def planned(sortie, *words, status=0, **options):
    reply = sortie("plan", "--json", *words, **options)
    assert reply.status == status, reply
    return reply.json


def test_words_arrive_as_typed_and_the_run_repeats_and_compares(sortie):
    assert json.loads(sortie("run", "--", "python", "train.py", *AWKWARD, check=True).out) == AWKWARD
    first = sortie.json("status", "last", cwd="pkg")["id"]
    sortie.write("train.py", "print('edited')")

    assert json.loads(sortie("rerun", "last", check=True).out) == AWKWARD
    assert sortie("run", "train.py", "--", "-x", check=True).out == "edited\n"
    assert [change["key"] for change in sortie.json("diff", first, "last")["keys"]] == ["args"]


def test_a_module_and_any_other_command_run_in_a_copy_of_this_folder(sortie):
    sortie.write("go.sh", 'echo "$GREETING $1"; ls pkg/*.py')

    assert sortie("run", "--", "python3", "-um", "pkg.train", "x", check=True).out == '["x"]\n'
    assert (
        sortie("run", "--", "GREETING=${hi}", "bash", "go.sh", "${x}", check=True).out == "${hi} ${x}\npkg/train.py\n"
    )


@pytest.mark.parametrize(
    ("words", "keys"),
    [
        ("python ./pkg/train.py -m", {"entry_point": "pkg/train.py", "args": ["-m"]}),
        ("./train.py", {"entry_point": "train.py"}),
        ("python3.12 -mpkg.train", {"module": "pkg.train", "python": "python3.12"}),
        (
            "python -OO -W ignore -Werror -X dev train.py",
            {
                "entry_point": "train.py",
                "environment": {"PYTHONOPTIMIZE": "2", "PYTHONWARNINGS": "ignore,error", "PYTHONDEVMODE": "1"},
            },
        ),
        ("python -c 1", {"command": ["python", "-c", "1"]}),
        ("python -I train.py", {"command": ["python", "-I", "train.py"]}),
        ("python -m", {"command": ["python", "-m"]}),
        ("torchrun --nnodes=1 train.py", {"command": ["torchrun", "--nnodes=1", "train.py"]}),
    ],
)
def test_a_command_becomes_job_keys(sortie, words, keys):
    of_every_command = {"backend": "local", "source_dir": ".", "code_on_pythonpath": False}

    assert planned(sortie, "--", *words.split())["job"] == of_every_command | keys


def test_a_virtual_environment_gives_the_interpreter_and_is_not_packed(sortie):
    sortie.write(".venv/pyvenv.cfg", "home = /usr/bin")
    (sortie.project / ".venv/bin").mkdir()
    (sortie.project / ".venv/bin/python").symlink_to("/usr/bin/python3")

    plan = planned(sortie, "--", ".venv/bin/python", "train.py")

    assert plan["job"]["python"] == str(sortie.project / ".venv/bin/python")
    assert plan["bundle"]["files"] == ["pkg/train.py", "train.py"]
    assert [finding["code"] for finding in plan["findings"]] == ["bundle.environment"]


def test_the_project_file_and_its_targets_apply_but_not_their_program(sortie):
    sortie.write("sortie.yaml", "module: other\nargs: [a]\ntargets: {wide: {instance_count: 2, command: [b]}}\n")

    job = planned(sortie, "--on", "wide", "distribution=torchrun", "--", "python", "train.py", "c")["job"]

    assert (job["instance_count"], job["distribution"], job["args"]) == (2, "torchrun", ["c"])
    assert planned(sortie, "train.py", "--", "c")["node"]["args"] == ["a", "c"]


def test_after_a_job_the_words_follow_its_args_in_each_job_of_a_sweep(sortie):
    job = sortie.job(
        {"entry_point": "train.py", "args": "${vars.a}", "sweep": {"grid": {"vars.a": [["x"], ["y"]]}}}, "a=1.yaml"
    )

    plans = planned(sortie, job, "vars.a=[]", "--allow", "sweep", "--", "${z}")["plans"]

    assert [plan["node"]["args"] for plan in plans] == [["x", "${z}"], ["y", "${z}"]]


def test_a_word_that_a_hyperparameter_would_undo_is_a_warning(sortie):
    (finding,) = planned(sortie, "train.py", "hyperparameters.lr=1", "--", "--lr=2")["findings"]

    assert (finding["code"], finding["key"]) == ("argument.given-twice", "args[0]")


def test_on_a_rerun_a_hyperparameter_follows_the_words_without_a_warning(sortie):
    sortie("run", "train.py", "--", "--lr=2", check=True)

    reply = sortie("rerun", "last", "hyperparameters.lr=1", check=True)

    assert (json.loads(reply.out), "warning" in reply.err) == (["--lr=2", "--lr", "1"], False)


def test_a_script_elsewhere_brings_its_own_folder_and_project(sortie):
    sortie.write("other/go", "#!/bin/sh\n")
    sortie.write("other/sortie.yaml", "instance_count: 2\n")

    plan = planned(sortie, "../other/go", cwd="pkg")

    assert (plan["bundle"]["files"], plan["node"]["count"]) == (["go", "sortie.yaml"], 2)


def test_on_sagemaker_it_gets_the_runner_that_brings_its_files_back(sortie):
    sortie.write("sortie.yaml", f"targets: {{cloud: {SAGEMAKER}}}")

    assert planned(sortie, "train.py", "--on", "cloud")["runner"]["name"] == "sortie"
    assert planned(sortie, "train.py", "--on", "cloud", "runner=toolkit")["runner"]["name"] == "toolkit"


def test_a_finding_points_at_the_word(sortie):
    reply = sortie("check", "--", "python", "-u", "trian.py")

    assert reply.status == 2
    assert "<command line>:1:11: error: entry_point:" in reply.err
    assert "did you mean train.py?" in reply.err


def test_a_command_without_its_dashes_is_told_where_they_go(sortie):
    assert "-- python3 train.py" in sortie.json("run", "python3", "train.py", status=2)["findings"][0]["hint"]


def test_the_home_folder_is_sent_only_when_it_is_named(sortie):
    home = {"HOME": sortie.project}

    assert planned(sortie, "train.py", env=home, status=2)["findings"][0]["code"] == "bundle.unasked"
    assert planned(sortie, "train.py", "source_dir=null", env=home)["bundle"]["files"] == ["train.py"]
    assert planned(sortie, "train.py", "source_dir=.", env=home)["bundle"]["files"] == ["pkg/train.py", "train.py"]


def test_a_huge_folder_is_refused_unless_the_bulk_is_an_input(sortie):
    os.truncate(sortie.write("data/big.bin", ""), 2_000_000_000)

    (finding,) = planned(sortie, "--allow", "bundle", "--", "python", "train.py", status=2)["findings"]

    assert "largest: data/ (2" in finding["message"]
    assert planned(sortie, "train.py", "inputs.data={path: data, at: data}")["bundle"]["bytes"] < 1000


def test_overrides_alone_are_told_what_is_missing(sortie):
    (finding,) = sortie.json("run", "instance_count=2", status=2)["findings"]

    assert finding["message"] == "JOB is required, or a command after --"


@pytest.mark.parametrize("note", ["try #2: it's [wider]", "1.10", "{a}", "no"])
def test_a_note_is_taken_as_typed(sortie, note):
    assert planned(sortie, "train.py", f"note={note}")["job"]["note"] == note
