"""What a job may rely on, wherever it runs."""

import json
import os
import re
import secrets
import time
from contextlib import suppress
from pathlib import Path

import pytest
from support.archives import unpacked
from support.engines import ROOT, environment
from support.sortie import Sortie

AWKWARD = ["warm  start; it's $HOME", "", "*", "--", "a\nb", 'say "hi" \\', "`id` $(id) %j #x", "é 日本", "-n"]
SAVES_WHEN_SIGNALLED = """
def save(*_):
    time.sleep({seconds})
    (model / f'saved-{{rank}}').write_text('whole')
    print('saved', rank)
    sys.exit(0)
signal.signal(signal.SIGTERM, save)
print('ready')
time.sleep(3600)
"""


def fetched(sortie, name):
    sortie("fetch", "last", "results", check=True)
    return sortie.project / "results" / name


def test_awkward_arguments_and_variables_arrive_byte_for_byte(sortie, job):
    variables = {f"TEXT_{index}": text for index, text in enumerate(AWKWARD)}
    script = f"json.dump([sys.argv[1:], [os.environ[name] for name in {list(variables)}]], open(model / 'seen', 'w'))"

    sortie("run", job(script, args=AWKWARD, hyperparameters={"note": AWKWARD[0]}, environment=variables), check=True)

    assert json.loads(fetched(sortie, "model/seen").read_text()) == [[*AWKWARD, "--note", AWKWARD[0]], AWKWARD]


def test_a_failing_node_ends_the_job_and_is_named_with_its_code(sortie, job):
    script = "sys.exit(7) if rank == 1 else time.sleep(3600)"

    run = sortie.json("run", job(script, instance_count=2), status=1)

    assert (run["state"], run["exit_code"]) == ("failed", 7)
    assert "rank 1 exited with code 7" in run["reason"]


@pytest.mark.slow_on("slurm_through_ssh")
def test_a_stopped_script_has_time_to_save_on_every_node(sortie, job, wait_for_log):
    longer_than_slurms_kill_wait = 7
    script = SAVES_WHEN_SIGNALLED.format(seconds=f"{longer_than_slurms_kill_wait} * rank")
    sortie("run", job(script, instance_count=2), "--detach", check=True)
    wait_for_log("ready", times=2)

    assert sortie.json("stop", "last")["state"] == "stopped"

    assert all(f"saved {rank}" in sortie("logs", "last").out for rank in (0, 1))
    assert fetched(sortie, "model/saved-0").read_text() == "whole"


def test_a_job_is_stopped_at_max_run(sortie, job):
    run = sortie.json("run", job("time.sleep(3600)", max_run=2), status=1)

    assert run["state"] == "stopped"
    assert "max_run" in run["reason"]


def test_inputs_arrive_and_logs_and_results_come_back_from_each_node(sortie, job):
    sortie.write("data/deep/é.txt", "from a folder")
    script = """
text = pathlib.Path(os.environ['SM_CHANNEL_TRAIN'], 'deep/é.txt').read_text()
print(f'out {rank}')
print(f'err {rank}', file=sys.stderr)
if rank == 0:
    (model / 'sub').mkdir()
    (model / 'sub/weights').write_bytes(bytes(range(256)))
    (output / 'copy').write_text(text)
"""

    followed = sortie("run", job(script, instance_count=2, inputs={"train": "data"}), check=True).out

    lines = ["out 0", "err 0", "out 1", "err 1"]
    for log in (followed, sortie("logs", "last", check=True).out):
        assert [log.count(line) for line in lines] == [1, 1, 1, 1]
    assert [line in sortie("logs", "last", "--node", "1").out for line in lines] == [False, False, True, True]
    whole, tail = (sortie("logs", "--node", "1", *words, check=True).out for words in ([], ["--tail", "1"]))
    assert tail == whole.splitlines(keepends=True)[-1]
    assert fetched(sortie, "model/sub/weights").read_bytes() == bytes(range(256))
    assert (sortie.project / "results/output/copy").read_text() == "from a folder"


def test_a_lost_reply_at_submission_starts_the_job_once(sortie, job, losing_reply):
    with losing_reply() as new_jobs:
        run = sortie.json("run", job("print('started')"))

        assert (run["state"], new_jobs()) == ("succeeded", 1)
    assert sortie("logs", "last").out.count("started") == 1


def contents_below(folder):
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            with suppress(OSError):
                yield path, unpacked(path.read_bytes()) if path.is_file() else b""


def command_lines():
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            yield path, path.read_bytes()


PRINTS_ITS_SECRET = """
token = os.environ['TOKEN']
def fail(*_):
    raise ValueError('refused ' + token)
signal.signal(signal.SIGTERM, fail)
print('plain', token, dict(os.environ))
print('backwards', token.encode()[::-1].hex())
time.sleep(3600)
"""


@pytest.mark.also_on_batch
def test_a_secret_reaches_the_script_and_nothing_else(sortie, job, place, wait_for_log, tmp_path):
    mark = secrets.token_hex(12)
    value = f'{mark} it\'s $HOME\n"x"'
    name = job(PRINTS_ITS_SECRET, secrets=["TOKEN"], setup='echo "in setup $TOKEN"')

    def holders():
        files = (each for folder in [tmp_path, *place.folders] for each in contents_below(folder))
        places = [*command_lines(), *files, ("the engine", place.elsewhere().encode())]
        return [path for path, content in places if mark.encode() in content]

    commands = (["plan"], ["plan", "--json"], ["run", "--detach"])
    said = [sortie(*words, name, env={"TOKEN": value}, check=True) for words in commands]

    wait_for_log("backwards")
    log = sortie("logs", "last").out
    assert value.encode()[::-1].hex() in log
    assert "in setup" in log
    assert "plain ********" in log
    assert holders() == []
    assert not place.in_secret_store or mark in place.in_secret_store()

    said += [sortie(command, "last", "--json") for command in ("status", "stop", "logs", "report")]

    assert "ValueError: refused ********" in said[-2].err
    assert holders() == []
    assert mark not in "".join(map(str, said))
    assert not place.in_secret_store or mark not in place.in_secret_store()


@pytest.mark.also_on_batch
def test_a_secret_is_in_no_failures_reason_and_leaves_the_store_at_the_end(sortie, job, place):
    mark = secrets.token_hex(12)
    name = job("raise ValueError('refused ' + os.environ['TOKEN'])", secrets=["TOKEN"], logs=False)

    run = sortie.json("run", name, env={"TOKEN": mark}, status=1)

    assert "ValueError: refused ********" in run["reason"]
    assert mark not in place.elsewhere()
    assert not place.in_secret_store or mark not in place.in_secret_store()


@pytest.mark.also_on_batch
@pytest.mark.slow_on("slurm_through_ssh")
def test_metrics_come_from_each_node_with_the_time_of_their_line(sortie, job):
    script = "for pause in (2, 0):\n    print(f'clock={time.time()}')\n    time.sleep(pause)"
    definitions = [{"Name": "clock", "Regex": r"clock=(\S+)"}]
    run = sortie.json("run", job(script, instance_count=2, metric_definitions=definitions, logs=False))

    readings = sortie.json("metrics", "last")["clock"]

    times = [each["time"] for each in readings]
    assert len(times) == 4
    assert times == sorted(times)
    assert times[0] < times[-1]
    # File times are coarser than the clock.
    assert all(each["value"] - 0.05 <= each["time"] <= time.time() for each in readings)
    assert len(sortie.json("metrics", run["id"], "--node", "1")["clock"]) == 2
    page = sortie("report", run["id"], "--output", "-", check=True).out
    lines = {node: json.loads(points) for node, points in re.findall(r'data-node="(\d)"[^>]* value="([^"]*)"', page)}
    assert list(lines) == ["0", "1"]
    for node, points in lines.items():
        own = sortie.json("metrics", run["id"], "--node", node)["clock"]
        places, values, seconds, _ = zip(*points, strict=True)
        assert (places, list(values)) == ((1, 2), [each["value"] for each in own])
        assert seconds == pytest.approx([max(0, each["time"] - run["started"]) for each in own], abs=0.01)


def digits_metrics(sortie, keys):
    """The example's own file, with a target of the user's settings merged over it."""
    settings = Path(sortie.env["XDG_CONFIG_HOME"], "sortie/config.yaml")
    settings.parent.mkdir(parents=True)
    settings.write_text(json.dumps({"targets": {"there": keys}}, default=os.fspath))
    sortie("run", ROOT / "examples/digits/job.yaml", "--on", "there", check=True)
    return json.loads(fetched(sortie, "output/metrics.json").read_text())


@pytest.fixture(scope="session")
def local_digits(tmp_path_factory, bed):
    sortie = Sortie(tmp_path_factory.mktemp("digits"))
    sortie.enter(bed)
    try:
        return digits_metrics(sortie, {"python": environment("torch") / "bin/python"})
    finally:
        sortie.close()


@pytest.mark.slow_on("local_processes", "local_containers", "slurm_through_ssh", "kubernetes", "sagemaker")
def test_digits_trains_on_two_nodes_to_the_same_weights_as_on_this_machine(sortie, place, local_digits):
    assert local_digits["accuracy"] >= 0.90
    assert digits_metrics(sortie, place.keys | place.with_torch()) == local_digits
