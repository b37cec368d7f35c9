"""What goes to the cluster, and what is left there."""

import json
from pathlib import Path

READS_INPUTS = """
for name in json.loads(os.environ['SM_CHANNELS']):
    folder = pathlib.Path(os.environ['SM_CHANNEL_' + name.upper()])
    print(json.dumps([name, str(folder), [file.read_text() for file in folder.iterdir()]]))
pathlib.Path(os.environ['SM_CHECKPOINT_DIR'], 'last.pt').write_text('weights')
"""


def channels(reply):
    return {name: (folder, texts) for name, folder, texts in map(json.loads, reply.out.splitlines())}


def test_inputs_are_used_in_place_or_uploaded_once_and_go_with_their_last_run(cluster, sortie):
    scratch = cluster.bed.remote_home / "scratch space"
    sortie.write("data/a", "uploaded")
    theirs = sortie.write("theirs/b", "in place")
    inputs = {"sent": "data", "alone": "data/a", "folder": theirs.parent, "file": theirs}
    job = cluster.job(READS_INPUTS, {"host": cluster.bed.ssh_host, "workdir": "~/scratch space"}, inputs=inputs)

    first, second = (sortie("run", job, check=True) for _ in range(2))

    seen = channels(second)
    assert [seen[name][1] for name in inputs] == [["uploaded"], ["uploaded"], ["in place"], ["in place"]]
    assert seen["folder"][0] == str(theirs.parent)
    assert seen["sent"][0] == channels(first)["sent"][0]
    assert ("uploading" in first.err, "uploading" in second.err) == (True, False)

    assert "kept the checkpoints" in sortie("clean", "last", check=True).err
    assert Path(seen["sent"][0]).is_dir()
    sortie("clean", "last", "--checkpoints", check=True)
    assert [path.name for path in scratch.rglob("*") if not path.is_dir()] == ["last.pt"]
    assert theirs.read_text() == "in place"


def test_a_checkpoint_folder_of_the_users_own_outlasts_its_runs(cluster, sortie):
    sortie("run", cluster.job(READS_INPUTS, {"checkpoints": "kept"}), check=True)

    sortie("clean", "last", "--checkpoints", check=True)

    assert (sortie.project / "kept/last.pt").read_text() == "weights"


def test_setup_runs_beside_the_job_file_and_standard_error_can_have_its_own_file(cluster, sortie):
    sortie.write("activate", "export GREETING=hello")
    job = cluster.job("print(os.environ['GREETING'], file=sys.stderr)", {"split_stderr": True}, setup="source activate")

    assert sortie("run", job, check=True).out == "hello\n"
    assert Path(cluster.status()["folder"], "logs/node-0.err").read_text() == "hello\n"


def test_a_whole_run_through_ssh_logs_in_once(cluster, sortie):
    def logins():
        return (cluster.bed.folder / "sshd.log").read_text().count("Accepted publickey")

    before = logins()

    sortie("run", cluster.job("", {"host": cluster.bed.ssh_host}), check=True)

    assert logins() == before + 1


def test_a_host_that_cannot_be_reached_is_an_outside_failure_in_sshs_words(cluster, sortie):
    reply = sortie("run", cluster.job("", {"host": f"ssh://{cluster.bed.ssh_host}:1"}))

    assert reply.status == 3
    assert "Connection refused" in reply.err
    assert sortie.json("list") == []
