"""Real pods under the rules that sites have: users, Pod Security, quotas, sidecars and queues."""

import json
import stat

import pytest
from beds.image import USER
from support.waiting import wait_until

COPIES = "(model / 'weights').write_text(open(os.environ['SM_CHANNEL_TRAIN'] + '/set').read() + str(os.getuid()))"
LIMITS = {"cpu": 1, "memory": "512Mi"}


def train_and_fetch(sortie, job, settings, **keys):
    sortie.write("data/set", "by ")
    sortie("run", job(COPIES, settings, inputs={"train": "data"}, **keys), check=True)
    sortie("fetch", "last", "results", check=True)
    return (sortie.project / "results/model/weights").read_text()


@pytest.mark.parametrize("user", [USER, pytest.param(0, marks=pytest.mark.slow)])
def test_any_images_user_can_write_a_claim_that_root_owns_and_its_other_files_stay(sortie, job, cluster, user):
    namespace = cluster.namespace(restricted=False)
    folder = cluster.add_claim(namespace, heeds_groups=True)
    (folder / "theirs").touch(mode=0o600)
    settings = {"namespace": namespace, "storage": {"claim": cluster.claim}}

    saved = train_and_fetch(sortie, job, settings, image_uri=cluster.base_image if user else cluster.root_image)

    theirs = (folder / "theirs").stat()
    assert (saved, theirs.st_gid, stat.S_IMODE(theirs.st_mode)) == (f"by {user}", 0, 0o600)
    sortie("clean", "last", check=True)
    assert list(folder.rglob("weights")) == []


def test_a_fresh_claim_works_where_root_may_not_run_and_a_quota_wants_limits(sortie, job, cluster):
    namespace = cluster.namespace(quota={"limits.cpu": "2", "limits.memory": "2Gi"})
    cluster.add_claim(namespace, heeds_groups=True)
    settings = {"namespace": namespace, "storage": {"claim": cluster.claim}, "limits": LIMITS}

    assert train_and_fetch(sortie, job, settings) == f"by {USER}"


def test_a_lone_script_is_in_the_code_folder_that_setup_names(sortie, job, cluster):
    keys = {"source_dir": None, "entry_point": "src/train.py", "setup": "test -f ${paths.code}/train.py"}

    assert "from /opt/ml/code" in sortie("run", job("print('from', os.getcwd())", **keys), check=True).out


def test_a_root_image_where_root_may_not_run_fails_in_the_kubelets_words(sortie, job, cluster):
    run = sortie.json("run", job(image_uri=cluster.root_image), status=3)

    assert (run["state"], "image will run as root" in run["reason"]) == ("failed", True)
    assert cluster.objects_of(run["id"]) == []


def test_a_container_that_never_ends_holds_no_machine_and_the_log_stays(sortie, job, cluster):
    proxy = {"name": "proxy", "image": cluster.base_image, "command": ["sleep", "inf"]}

    run = sortie.json("run", job(settings={"pod_patch": {"spec": {"containers": [proxy]}}}))

    assert (run["state"], cluster.objects_of(run["id"])) == ("succeeded", [])
    assert "hello" in sortie("logs", "last").out


def test_max_run_bounds_the_attempts_before_and_after_a_suspension(sortie, job, cluster, wait_for_log):
    name = job("print('ready'); time.sleep(3600)", {"storage": {"claim": cluster.claim}}, max_run="1h")
    run = sortie.json("run", name, "--detach")
    clock = cluster.folder / "claim/sortie" / run["name"] / run["id"] / "clock/seconds"

    def suspend(wanted):
        cluster("patch", "job", run["name"], "--patch", json.dumps({"spec": {"suspend": wanted}}))

    wait_for_log("ready")
    suspend(True)
    wait_until(lambda: not cluster.objects_of(run["id"], "pods"), "the pod to go", timeout=300)
    assert float(clock.read_text()) > 0
    clock.write_text("3599")
    suspend(False)

    ended = sortie.json("wait", "last", status=1)
    assert (ended["state"], ended["reason"]) == ("stopped", "it reached max_run (3600 s)")


@pytest.mark.slow
def test_a_pod_over_its_limit_of_disk_fails_once_in_the_kubelets_words(sortie, job, cluster):
    script = """
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        with open(checkpoints / 'starts', 'a') as starts:
            starts.write('+')
        pathlib.Path('large').write_bytes(bytes(30_000_000))
        time.sleep(3600)
    """
    settings = {"storage": {"claim": cluster.claim}, "limits": {"ephemeral-storage": "10Mi"}}

    run = sortie.json("run", job(script, settings), status=1)

    assert (run["state"], "exceeds the total limit of containers 10Mi" in run["reason"]) == ("failed", True)
    assert (cluster.folder / "claim/sortie" / run["name"] / run["id"] / "checkpoints/starts").read_text() == "+"


@pytest.mark.slow
def test_a_pod_that_outgrows_its_memory_is_named_and_not_restarted(sortie, job, cluster):
    script = "b'x' * 900_000_000 if os.environ['NODE_RANK'] == '1' else time.sleep(3600)"

    keys = {"image_uri": cluster.base_image, "instance_count": 2, "max_restarts": 1}

    run = sortie.json("run", job(script, {"limits": LIMITS}, **keys), status=1)

    assert (run["diagnosis"]["cause"], run.get("restarts")) == ("host-memory", None)
    assert "-1" in run["diagnosis"]["node"]
