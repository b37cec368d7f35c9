"""What looking inside prints and refuses. nvidia-smi is a stand-in, which shows one busy GPU and one idle."""

import os
import signal

from support.waiting import wait_until

WAITS = "import os, time\nprint('ready')\nwhile not os.path.exists('done'): time.sleep(0.05)\n"
NVIDIA_SMI = """#!/bin/sh
case $1 in
  --query-gpu=index,uuid,util*) printf '0, GPU-a, 90, 2048\\n1, GPU-b, 0, 1\\n'; echo >>"${0%/*}/calls" ;;
  *) printf 'GPU 0: Made up (UUID: GPU-a)\\nGPU 1: Made up (UUID: GPU-b)\\n' ;;
esac
"""


def start(sortie, nodes=1, **keys):
    sortie.write("train.py", WAITS)
    sortie("run", sortie.job({"entry_point": "train.py", "instance_count": nodes} | keys), "--detach", check=True)
    wait_until(lambda: sortie("logs", "last").out.count("ready") >= nodes, "the script")


def test_equal_stacks_are_one_and_idle_gpus_are_named(sortie):
    sortie.write("tools/nvidia-smi", NVIDIA_SMI).chmod(0o755)
    sortie.add_to_path(sortie.project / "tools")
    start(sortie, nodes=2, local={"gpus": [0, 1]})
    calls = sortie.project / "tools/calls"
    wait_until(lambda: calls.exists() and len(calls.read_text()) >= 6, "some samples")

    assert sortie("stacks", check=True).out == "ranks 0-1\n  train.py:3 in <module>\n"
    assert [row["gpus"] for row in sortie.json("top")] == [
        [{"index": 0, "percent": 90, "memory_bytes": 2 << 30}],
        [{"index": 1, "percent": 0, "memory_bytes": 1 << 20}],
    ]
    _heading, row = sortie("top", "--node", "algo-2", check=True).out.splitlines()
    assert row.startswith("1 algo-2")
    assert "1: 0%" in row

    assert "1 of 2 GPUs sat idle" in sortie("stop", "last").err + sortie("wait", "last").err
    assert "1 of 2 GPUs sat idle" in sortie("status").out
    usage = sortie.json("status", status=1)["usage"]
    assert [usage[key] for key in ("gpus", "idle_gpus", "gpu_percent", "peak_gpu_memory_bytes")] == [2, 1, 45, 2 << 30]


def test_exec_passes_on_ctrl_c_and_tells_of_a_missing_program(sortie):
    start(sortie)
    command = sortie.start("exec", "last", "--", "sh", "-c", "trap 'exit 4' INT; echo on; while :; do sleep 0.1; done")
    assert command.stdout.readline() == "on\n"

    os.killpg(command.pid, signal.SIGINT)

    assert command.wait(60) == 4
    missing = sortie("exec", "last", "--", "no-such-program")
    assert (missing.status, missing.err) == (127, "sortie: cannot run no-such-program: No such file or directory\n")
    assert sortie("exec", "last", "--json", "--", "sh", "-c", "echo text; exit 3").json["exit_code"] == 3
    assert sortie.json("exec", "last", "--node", 1, status=2)["findings"][0]["code"] == "cli.usage"
    assert sortie.json("status")["state"] == "running"


def test_nodes_that_are_being_set_up_are_counted_and_the_others_shown(sortie):
    sortie.write("train.py", WAITS)
    job = {"entry_point": "train.py", "instance_count": 2, "setup": '[ "$SORTIE_NODE_RANK" = 0 ] || exec sleep 3600'}
    sortie("run", sortie.job(job), "--detach", check=True)
    wait_until(lambda: "ready" in sortie("logs", "last").out, "the first node")

    reply = sortie("top", "--json")

    assert (reply.status, [row["rank"] for row in reply.json]) == (3, [0])
    assert "1 of 2 nodes did not answer" in reply.err
    assert "being set up" in reply.err


def test_a_sweep_is_looked_into_one_job_at_a_time(sortie):
    start(sortie, sweep={"grid": {"hyperparameters.lr": [1]}})
    run = sortie.json("status")["id"]

    assert f"{run}/0" in sortie.json("top", status=2)["findings"][0]["hint"]
    assert [row["rank"] for row in sortie.json("top", f"{run}/0")] == [0]
