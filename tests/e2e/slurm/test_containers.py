"""Real Docker under real Slurm. pyxis cannot run here, so a wrapper of srun makes the mounts that it is asked for."""

import json

import pytest
from support.waiting import wait_until

PYXIS = r"""
words=()
for word; do
  case $word in
    --container-image=*) export IMAGE=${word#*=} ;;
    --container-mounts=*) export MOUNTS=${word#*=} ;;
    --container-writable | --container-env=TOKEN) ;;
    /bin/sh) words+=(unshare --mount enter-container "$word") ;;
    *) words+=("$word") ;;
  esac
done
exec "$real" "${words[@]}"
"""
ENTER_CONTAINER = r"""
set -e
mount -t tmpfs none /opt
while IFS=: read -r outside inside mode; do
  mkdir -p "$inside"
  mount --bind -o "${mode:-rw}" "$outside" "$inside"
done <<<"${MOUNTS//,/$'\n'}"
exec "$@"
"""
LOOKS_AROUND = """
seen = [os.getcwd(), open('/opt/ml/input/data/train/a').read(), open('/opt/extra/b').read(), os.environ['TOKEN']]
json.dump(seen, open(f"/opt/ml/model/{os.environ['SM_CURRENT_HOST']}.json", 'w'))
print('image', os.environ.get('IMAGE'))
"""


@pytest.fixture
def in_docker(cluster, sortie, docker):
    sortie.env.update(docker.env)
    return {"container": "docker"}


def look_around(cluster, sortie, settings, **keys):
    sortie.write("data/a", "input")
    extra = sortie.write("extra/b", "mounted").parent
    settings = {**settings, "mounts": [f"{extra}:/opt/extra:ro"], "workdir": "scratch"}
    job = cluster.job(LOOKS_AROUND, settings, inputs={"train": "data"}, secrets=["TOKEN"], **keys)

    sortie("run", job, env={"TOKEN": "a b"}, check=True)

    sortie("fetch", "last", "out", check=True)
    return {path.stem: json.loads(path.read_text()) for path in (sortie.project / "out/model").iterdir()}


def test_pyxis_gets_the_image_and_sagemakers_folders(cluster, sortie):
    with cluster.bed.wrapping("srun", PYXIS), cluster.bed.wrapping("enter-container", ENTER_CONTAINER):
        seen = look_around(cluster, sortie, {}, image_uri="/fsx/my image.sqsh", python="/usr/bin/python3")

    assert seen == {"n1": ["/opt/ml/code", "input", "mounted", "a b"]}
    assert cluster.log() == "image /fsx/my image.sqsh\n"


def test_docker_nodes_have_sagemakers_folders(cluster, sortie, docker, in_docker):
    seen = look_around(cluster, sortie, in_docker, image_uri=docker.base_image, instance_count=2)

    assert seen == {node: ["/opt/ml/code", "input", "mounted", "a b"] for node in ("n1", "n2")}


@pytest.mark.parametrize(("flags", "log"), [([], "ready\nsaving\n"), (["--kill"], "ready\n")])
def test_no_container_outlives_a_stopped_job(cluster, sortie, docker, in_docker, flags, log):
    script = "signal.signal(signal.SIGTERM, lambda *_: sys.exit(print('saving'))); print('ready'); time.sleep(3600)"
    settings = {**in_docker, "docker_args": ["--label", "stopped-by-test"]}
    cluster.start(script, settings, image_uri=docker.base_image)
    cluster.wait_for_log("ready")
    assert docker("ps", "--quiet", "--filter", "label=stopped-by-test")

    assert sortie.json("stop", "last", *flags)["state"] == "stopped"

    wait_until(lambda: not docker("ps", "--all", "--quiet", "--filter", "label=stopped-by-test"), "its removal")
    assert "".join(line for line in cluster.log().splitlines(True) if line in ("ready\n", "saving\n")) == log


def test_slurms_warning_signal_reaches_a_script_in_docker(cluster, sortie, docker, in_docker):
    script = "signal.signal(signal.SIGUSR1, lambda *_: sys.exit(0)); print('ready'); time.sleep(3600)"
    cluster.start(script, in_docker, image_uri=docker.base_image)
    cluster.wait_for_log("ready")

    cluster.bed.run("scancel", "--signal=USR1", str(cluster.status()["details"]["job_id"]))

    assert sortie.json("wait", "last", timeout=60)["state"] == "succeeded"
