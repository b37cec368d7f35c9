"""Nodes as containers of a real Docker."""

import json
import os
import signal
from pathlib import Path

import pytest
from support.engines import program
from support.waiting import wait_until


@pytest.fixture
def run_in(sortie, docker):
    sortie.enter(docker)

    def run(keys, *args, image=docker.base_image, status=0):
        local = {"container": True, **keys.pop("local", {})}
        return sortie.json("run", sortie.job({"image_uri": image, "local": local, **keys}), *args, status=status)

    return run


def leftovers(docker, run):
    listed = docker("ps", "--all", "--format", "{{.Names}}") + docker("network", "ls", "--format", "{{.Name}}")
    return [name for name in listed.split() if run["id"] in name]


def test_nodes_are_laid_out_as_on_sagemaker_and_reach_each_other(sortie, docker, run_in):
    sortie.write('data, "quoted"/a.txt', "folder")
    sortie.write("b.txt", "file")
    sortie.write(
        "train.py",
        "import json, os, socket, time\n"
        "host = socket.gethostname()\n"
        "seen = [os.getcwd(), json.load(open('/opt/ml/input/config/resourceconfig.json'))['hosts']]\n"
        "seen += [open('/opt/ml/input/data/' + name).read() for name in ('a/a.txt', 'b/b.txt')]\n"
        "seen += [socket.gethostbyname('algo-1')]\n"
        "json.dump(seen, open(f'/opt/ml/model/{host}.json', 'w'))\n"
        "while len(os.listdir('/opt/ml/model')) < 2: time.sleep(0.05)\n",
    )

    run = run_in({"entry_point": "train.py", "instance_count": 2, "inputs": {"a": 'data, "quoted"', "b": "b.txt"}})

    sortie("fetch", "last", "out", check=True)
    first, second = (json.loads((sortie.project / f"out/model/algo-{n}.json").read_text()) for n in (1, 2))
    assert first == second
    assert first[:4] == ["/opt/ml/code", ["algo-1", "algo-2"], "folder", "file"]
    assert leftovers(docker, run) == []


def test_code_in_the_image_wins_without_source_dir(sortie, docker, run_in):
    sortie.write("image/baked.py", "print('baked')")
    sortie.write(
        "image/Dockerfile",
        f"FROM {docker.base_image}\nCOPY baked.py /opt/ml/code/\nENV SAGEMAKER_PROGRAM=baked.py\nUSER 1234\n",
    )
    docker("build", "--tag", "bed.test/baked:1", sortie.project / "image")
    sortie.write("train.py", "print('sent')")

    for keys, printed in [({}, "baked"), ({"entry_point": "train.py"}, "baked")]:
        run = run_in(keys, image="bed.test/baked:1")
        assert sortie("logs", run["id"]).out.splitlines()[-1] == printed


def test_an_image_that_cannot_be_pulled_exits_3_with_nothing_started(sortie, docker, run_in):
    [finding] = run_in({"command": ["true"]}, image=f"{docker.registry}/none:1", status=3)["findings"]

    assert "check image_uri" in finding["hint"]
    assert sortie.json("list") == []


def test_the_containers_end_with_a_killed_supervisor(sortie, docker, run_in):
    run = run_in({"command": ["sh", "-c", "echo up; exec sleep 3600"], "instance_count": 2}, "--detach")
    wait_until(lambda: sortie("logs", "last").out.count("up") == 2, "the nodes")

    os.kill(json.loads(Path(run["folder"], "supervisor.json").read_text())["pid"], signal.SIGKILL)

    assert sortie.json("wait", "last", status=1)["state"] == "failed"
    sortie("clean", "last", check=True)
    assert leftovers(docker, run) == []


def test_options_that_the_engine_refuses_exit_3_and_name_the_key(run_in):
    run = run_in({"command": ["true"], "local": {"run_args": ["--no-such-option"]}}, status=3)

    assert "check `local.run_args`" in run["reason"]


@pytest.fixture
def podman_without_dns(sortie, docker, tmp_path):
    program("podman", "podman")
    plugins = tmp_path / "plugins"
    plugins.mkdir()
    for plugin in Path("/usr/lib/cni").iterdir():
        if plugin.name != "dnsname":
            (plugins / plugin.name).symlink_to(plugin)
    # Podman's run folder must have a short path, and its own limits may be above this machine's.
    files = {
        "CONTAINERS_STORAGE_CONF": f'[storage]\ndriver="vfs"\ngraphroot="{tmp_path}/images"\nrunroot="/run/no-dns"\n',
        "CONTAINERS_CONF": f'[network]\nnetwork_backend="cni"\ncni_plugin_dirs=["{plugins}"]\n'
        f'network_config_dir="{tmp_path}/networks"\n'
        '[containers]\ndefault_ulimits=["nofile=1024:1024", "nproc=1024:1024"]\n',
        "REGISTRY_AUTH_FILE": "{}",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    variables = {name: tmp_path / name for name in files}
    sortie.env.update(variables)
    sortie.add_to_path("/usr/sbin")  # for iptables
    docker("save", "--output", tmp_path / "base.tar", docker.base_image)
    settings = [f"{name}={path}" for name, path in variables.items()]
    docker.run("env", *settings, "podman", "load", "--input", tmp_path / "base.tar")


def test_podman_without_dns_runs_one_node_and_says_why_it_cannot_run_two(sortie, podman_without_dns, run_in):
    job = {"command": ["hostname"], "local": {"engine": "podman"}}

    run_in(dict(job))
    assert sortie("logs", "last").out.splitlines()[-1] == "algo-1"

    assert "aardvark-dns" in run_in(dict(job), "instance_count=2", "max_run=5", status=3)["reason"]


def test_an_image_that_does_not_run_as_root_saves_its_model_and_files(sortie, docker, run_in):
    sortie.write("train.sh", 'id -u >"$SM_MODEL_DIR/user"; echo kept >beside')

    run_in({"entry_point": "train.sh"}, image=docker.user_image)

    sortie("fetch", "last", "out", check=True)
    assert [(sortie.project / "out" / name).read_text() for name in ("model/user", "files/beside")] == [
        "1000\n",
        "kept\n",
    ]
