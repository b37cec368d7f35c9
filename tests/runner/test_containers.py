"""The runner as process 1 of real containers, laid out as on SageMaker, in an image without sshd."""

import json
from concurrent.futures import ThreadPoolExecutor

FOLDERS = ("code", "model", "output", "checkpoints", "input", "scratch")


def test_mpi_runs_across_containers_that_know_only_resourceconfig(job, docker):
    job.spec.update(
        folders={name: f"/opt/ml/{name}" for name in FOLDERS},
        output_data="/opt/ml/output/data",
        container=True,
        distribution={"kind": "mpi", "processes_per_host": 2},
    )
    job.script("""
        from mpi4py import MPI
        print(json.dumps([MPI.COMM_WORLD.rank, MPI.COMM_WORLD.allreduce(1), os.environ['SM_CURRENT_HOST']]))
    """)
    job.write()
    (job.folder / "cluster.key").write_text("made-up-key")
    hosts = ["algo-1", "algo-2"]

    def run(host):
        config = job.folder / host / "input/config"
        config.mkdir(parents=True)
        resources = {"current_host": host, "hosts": hosts, "network_interface_name": "eth0"}
        (config / "resourceconfig.json").write_text(json.dumps(resources))
        volumes = [f"{job.folder / host}:/opt/ml", f"{job.folder}:/job:ro", f"{job.runner}:/r.pyz", docker.torch_mount]
        options = ["--rm", "--network=runner-test", f"--network-alias={host}", f"--hostname={host}"]
        options += [f"--volume={volume}" for volume in volumes]
        printed = docker("run", *options, docker.torch_image, "python3", "/r.pyz", "/job/node.json")
        return sorted(map(json.loads, printed.splitlines()))

    docker("network", "create", "runner-test")
    with ThreadPoolExecutor() as pool:
        printed = list(pool.map(run, hosts))
    docker("network", "rm", "runner-test")

    assert printed == [[[0, 4, "algo-1"], [1, 4, "algo-1"]], [[2, 4, "algo-2"], [3, 4, "algo-2"]]]
