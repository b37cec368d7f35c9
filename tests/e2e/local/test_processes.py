"""Nodes as processes of this machine."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from support.engines import require
from support.waiting import wait_until


def node_output(sortie, rank, run="last"):
    return json.loads(sortie("logs", run, "--node", rank, check=True).out)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_channels_and_paths_are_the_folders_that_the_script_finds(sortie):
    sortie.write("data/a.txt", "folder")
    sortie.write("one file.csv", "file")
    sortie.write(
        "train.py",
        "import json, os, sys\n"
        "names = ['SM_CHANNEL_TRAIN', 'SM_CHANNEL_EXTRA', 'SM_MODEL_DIR', 'SM_CHECKPOINT_DIR', 'SM_OUTPUT_DATA_DIR']\n"
        "assert sys.argv[1:] == [os.environ[name] for name in names] + [os.getcwd()], sys.argv\n"
        "print(json.dumps([open(sys.argv[1] + '/a.txt').read(), open(sys.argv[2] + '/one file.csv').read()]))\n",
    )
    names = ["inputs.train", "inputs.extra", "model", "checkpoints", "output", "code"]
    job = {"entry_point": "train.py", "args": [f"${{paths.{name}}}" for name in names]}

    reply = sortie("run", sortie.job(job | {"inputs": {"train": "file://data", "extra": "one file.csv"}}), check=True)

    assert json.loads(reply.out) == ["folder", "file"]


def test_a_local_run_makes_no_aws_call(sortie, aws):
    sortie.enter(aws)
    sortie.write("data/a", "")

    sortie("run", sortie.job({"command": ["true"], "inputs": "file://data"}), "--on", "local", check=True)

    assert aws.calls == []


def test_a_local_run_needs_no_keys_and_no_network(sortie, bed):
    sortie.enter(bed)
    sortie.write("data/a", "read")
    job = sortie.job({"command": ["sh", "-c", 'cat "$SM_CHANNEL_TRAINING/a"'], "inputs": "file://data"})

    reply = sortie("run", job, "--on", "local", env={"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None})

    assert (reply.status, reply.out.strip()) == (0, "read")


def test_a_command_gets_its_node_values_and_twelve_nodes_agree_on_their_ranks(sortie):
    script = 'echo "[\\"$SM_CURRENT_HOST\\", $1, $2, \\"$3\\"]"'
    command = ["sh", "-c", script, "sh", "${node.rank}", "${node.count}", "${node.master_addr}:${node.master_port}"]

    sortie("run", sortie.job({"command": command, "instance_count": 12}), check=True)

    seen = [node_output(sortie, rank) for rank in range(12)]
    assert [each[:3] for each in seen] == [[f"algo-{rank + 1}", rank, 12] for rank in range(12)]
    assert len({each[3] for each in seen}) == 1


def test_a_module_runs_after_setup(sortie):
    sortie.write("src/pkg/train.py", "import os; print(os.environ['FROM_SETUP'])")
    sortie.write("env.sh", 'export FROM_SETUP="ready $#"')
    job = {"module": "pkg.train", "source_dir": "src", "setup": ["source env.sh # a comment"]}

    assert sortie("run", sortie.job(job), check=True).out == "ready 0\n"


def test_a_failing_setup_line_ends_the_job_with_its_words(sortie):
    run = sortie.json(
        "run", sortie.job({"command": ["true"], "setup": ["echo no such module >&2", "(exit 4)"]}), status=1
    )

    assert (run["state"], run["exit_code"]) == ("failed", 4)
    assert "no such module" in run["reason"]


def test_a_setup_line_that_fails_in_silence_is_named_without_its_values(sortie):
    job = sortie.job({"command": ["true"], "setup": ["KEY=made-up", 'test -d "$KEY"', "true"]})

    reason = sortie.json("run", job, status=1)["reason"]

    assert reason.endswith('setup got code 1 from: test -d "$KEY"')


@pytest.mark.parametrize(
    ("key", "path", "code"),
    [
        ("checkpoints", "last.pt", "local.not-a-folder"),
        ("initial_checkpoints", "last.pt", "local.not-a-folder"),
        ("initial_checkpoints", "absent", "input.missing"),
    ],
)
def test_a_checkpoint_folder_that_is_none_is_bad_input(sortie, key, path, code):
    sortie.write("last.pt", "weights")

    [finding] = sortie.json("check", sortie.job({"command": ["true"], "local": {key: path}}), status=2)["findings"]

    assert (finding["code"], finding["key"]) == (code, f"local.{key}")


def test_the_gpus_are_split_among_the_nodes(sortie):
    sortie.write(
        "train.py",
        "import json, os; print(json.dumps([os.environ[n] for n in ('CUDA_VISIBLE_DEVICES', 'SM_NUM_GPUS')]))",
    )
    job = sortie.job({"entry_point": "train.py", "instance_count": 2})

    sortie("run", job, env={"CUDA_VISIBLE_DEVICES": "1,3,5,7"}, check=True)

    assert [node_output(sortie, rank) for rank in (0, 1)] == [["1,3", "2"], ["5,7", "2"]]


def test_one_failed_node_ends_the_job_and_no_process_outlives_it(sortie):
    sortie.write(
        "train.py",
        "import os, signal, subprocess, sys, time\n"
        "signal.signal(signal.SIGTERM, signal.SIG_IGN)\n"
        "daemon = subprocess.Popen(['sleep', '3600'], start_new_session=True)\n"
        "rank = os.environ['SM_CURRENT_HOST_RANK']\n"
        "for pid in (os.getpid(), daemon.pid): open(f'{sys.argv[1]}/{pid}', 'w').close()\n"
        "while rank != '1' or len(os.listdir(sys.argv[1])) < 6: time.sleep(0.05)\n"
        "daemon.kill()\n"
        "try: 1 / 0\n"
        "except ZeroDivisionError: sys.excepthook(*sys.exc_info()); sys.exit(7)\n",
    )
    job = sortie.job({"entry_point": "train.py", "instance_count": 3, "args": ["${paths.output}"], "stop_grace": "1h"})

    run = sortie.json("run", job, status=1)

    assert (run["state"], run["exit_code"]) == ("failed", 7)
    assert all(part in run["reason"] for part in ("rank 1", "algo-2", "code 7", "ZeroDivisionError"))
    pids = os.listdir(Path(run["folder"], "output"))
    assert len(pids) == 6
    assert not any(map(is_alive, pids))


def test_max_run_stops_the_job(sortie):
    run = sortie.json("run", sortie.job({"command": ["sleep", "3600"], "max_run": 1}), status=1)

    assert (run["state"], run["reason"]) == ("stopped", "it reached max_run (1s)")


def test_a_checkpoint_folder_is_kept_from_one_run_to_the_next(sortie):
    command = ["sh", "-c", 'echo x >>"$SM_CHECKPOINT_DIR/log"; wc -l <"$SM_CHECKPOINT_DIR/log"']
    job = sortie.job({"command": command, "local": {"checkpoints": "saved"}})

    assert [sortie("run", job, check=True).out for _ in range(2)] == ["1\n", "2\n"]


def test_a_run_keeps_the_code_it_was_given(sortie):
    sortie.write("src/train.py", "print('first')")
    gate = sortie.project / "gate"
    job = sortie.job({"entry_point": "train.py", "source_dir": "src", "setup": "until [ -e gate ]; do sleep .05; done"})
    sortie("run", job, "--detach", check=True)

    sortie.write("src/train.py", "print('second')")
    gate.touch()

    assert sortie("logs", "last", "--follow", check=True).out == "first\n"


def test_ignored_files_stay_out_and_linked_ones_arrive_with_their_run_bits(sortie):
    for path in ("src/.git/HEAD", "src/.venv/big", "src/runs/record/big"):
        sortie.write(path, "")
    sortie.write("src/.gitignore", ".venv/\nruns/\ntrain.sh\n")
    sortie.write("src/train.sh", "common/tool")
    sortie.write("lib/tool", "#!/bin/sh\necho linked\n").chmod(0o755)
    (sortie.project / "src/common").symlink_to("../lib")
    job = sortie.job({"entry_point": "train.sh", "source_dir": "src"})

    assert sortie.json("plan", job)["bundle"]["files"] == [".gitignore", "common/tool", "train.sh"]
    assert sortie("run", job, check=True).out == "linked\n"


def test_twenty_launches_at_once_get_twenty_names_and_ports(sortie):
    job = sortie.job(
        {"command": ["sh", "-c", 'echo $SM_MASTER_PORT; until [ -e "$0" ]; do sleep .2; done', sortie.project / "gate"]}
    )

    launches = [sortie.start("run", job, "--detach", "--json") for _ in range(20)]
    runs = [json.loads(launch.communicate()[0]) for launch in launches]
    ports = [wait_until(lambda run=run: sortie("logs", run["id"]).out, "a port") for run in runs]
    sortie.write("gate", "")

    assert len({run["name"] for run in runs}) == len(set(ports)) == 20
    assert all(sortie("wait", run["id"]).status == 0 for run in runs)


def test_a_missing_secret_is_refused_before_anything_starts(sortie):
    job = sortie.job({"command": ["true"], "secrets": {"A": {}, "B": {"optional": True}}})

    assert [each["key"] for each in sortie.json("run", job, status=2)["findings"]] == ["secrets.A"]
    assert sortie.json("list") == []


@pytest.mark.parametrize(
    ("keys", "advice"),
    [({}, "install Python"), ({"image_uri": "a", "local": {"container": True}}, "install Docker")],
)
def test_a_missing_program_exits_3_and_says_what_to_do(sortie, keys, advice):
    reply = sortie("run", sortie.job({"command": ["true"], **keys}), env={"PATH": "/nowhere"})

    assert (reply.status, advice in reply.err) == (3, True)
    assert sortie.json("list") == []


def test_a_missing_torchrun_exits_3_and_says_what_to_do(sortie):
    sortie.write("train.py", "")

    run = sortie.json("run", sortie.job({"entry_point": "train.py", "distribution": "torchrun"}), status=3)

    assert "torchrun" in run["reason"]
    assert "install" in run["reason"].lower()


def test_a_full_disk_exits_3_names_the_folder_and_leaves_nothing(sortie):
    require(os.geteuid() == 0, "root, to mount a small disk")
    sortie.write("src/weights", os.urandom(2_000_000))
    job = sortie.job({"command": ["true"], "source_dir": "src"})
    sortie.home.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "none", sortie.home], check=True)
    try:
        reply = sortie("run", job)
        left = [path for path in sortie.home.rglob("*") if path.is_file()]
    finally:
        subprocess.run(["umount", sortie.home], check=True)

    assert reply.status == 3
    assert str(sortie.home) in reply.err
    assert "free some space" in reply.err
    assert left == []


def test_a_setup_that_hangs_is_ended_by_max_run_by_stop_and_by_another_nodes_failure(sortie):
    job = sortie.job({"command": ["true"], "setup": ["echo up", "sleep 3600"], "stop_grace": "1h"})
    sortie.write("fail.sh", 'test "$SORTIE_NODE_RANK" = 0 || exit 9; sleep 3600')

    assert sortie.json("run", job, "max_run=1", status=1)["reason"] == "it reached max_run (1s)"
    assert sortie.json("run", job, "setup=. ./fail.sh", "instance_count=2", status=1)["exit_code"] == 9
    sortie("run", job, "--detach", check=True)
    wait_until(lambda: "up" in sortie("logs", "last").out, "the setup")
    assert sortie.json("stop", "last")["reason"] == "stopped on request"


@pytest.mark.parametrize(("flags", "request_file"), [([], "stop"), (["--kill"], "kill")])
def test_stop_asks_through_the_file_that_released_supervisors_watch(sortie, flags, request_file):
    run = sortie.json("run", sortie.job({"command": ["sleep", "3600"]}), "--detach")

    sortie("stop", "last", *flags, check=True)

    assert [name for name in ("stop", "kill") if Path(run["folder"], name).exists()] == [request_file]
