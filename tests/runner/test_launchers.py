"""The real torchrun and the real Open MPI."""

import json
import socket

import pytest
from beds.namespace import ADDRESS
from support.engines import environment
from support.waiting import wait_until

# Each of these means something to torchrun's parser, its macros or mpirun's.
AWKWARD = ["--n", "--m", "--nnodes=9", "-h", "${local_rank}", ":", "", "-np", "--mca", "a b"]
RANK = "rank = int(os.environ.get('OMPI_COMM_WORLD_RANK') or os.environ['RANK'])\n"
MPI = "from mpi4py import MPI\nworld = MPI.COMM_WORLD\n"


def start(job, layout, request):
    if layout == "apart":
        job.prefix = request.getfixturevalue("bed").prefix
        return job.start_apart(2)
    return job.start_all(2)


def test_two_torchrun_jobs_at_once_each_see_only_their_own_ranks(distributed):
    jobs = {processes: distributed("torchrun", processes) for processes in (1, 2)}
    for job in jobs.values():
        job.spec.update(start={"kind": "module", "module": "train"}, args=AWKWARD)
        job.script("""
            print(json.dumps([int(os.environ[n]) for n in ('RANK', 'WORLD_SIZE', 'MASTER_PORT')] + sys.argv[1:]))
            while not os.path.exists('go'):
                time.sleep(0.05)
        """)
    nodes = {processes: job.start() for processes, job in jobs.items()}

    for processes, node in nodes.items():
        node.wait_for("local_rank", count=processes)
    for processes, job in jobs.items():
        (job.folder / "code/go").touch()
        assert sorted(nodes[processes].printed) == [[rank, processes, job.port, *AWKWARD] for rank in range(processes)]


def test_under_torchrun_the_first_failure_gives_the_code_and_the_reason(distributed):
    job = distributed("torchrun", 3)
    job.script(
        RANK + "if rank != 1: time.sleep(3600)\n"
        "sys.stderr.write('[rank1]: Traceback (most recent call last):\\n')\n"
        "sys.stderr.write('[rank1]:   File x\\n[rank1]: KeyError: 1\\n')\n"
        "sys.exit(7)"
    )

    node = job.run()

    assert (node.code, job.processes()) == (7, [])
    assert (
        node.failure == "algo-1: rank 1 exited with code 7\nTraceback (most recent call last):\n  File x\nKeyError: 1"
    )
    assert "ChildFailedError" not in node.stderr


def test_a_torchrun_on_path_brings_its_own_python(distributed):
    job = distributed("torchrun")
    job.python = environment("python38") / "bin/python"
    job.tool("torchrun", f'exec {environment("torch")}/bin/torchrun "$@"')
    job.tool("neuron_parallel_compile", 'COMPILING=1 exec "$@"')
    job.spec["environment"] = {"RUN_NEURON_PARALLEL_COMPILE": "1", "PET_MAX_RESTARTS": "1"}
    job.script("""
        assert os.environ['TORCHELASTIC_RESTART_COUNT'] == '1'
        print(json.dumps([sys.prefix, os.environ['COMPILING']]))
    """)

    assert job.run().printed == [[str(environment("torch")), "1"]]


@pytest.mark.parametrize(("kind", "words"), [("torchrun", "torchrun is missing"), ("mpi", "mpirun is not on PATH")])
def test_a_missing_launcher_makes_the_node_unready(job, kind, words):
    job.env["PATH"] = str(job.python.parent)
    job.spec["distribution"] = {"kind": kind}
    job.script("")

    node = job.run()

    assert (node.code, node.result["outcome"]) == (3, "unready")
    assert words in node.result["reason"]
    assert "Install" in node.stderr


def test_torchrun_waits_for_the_other_nodes_as_long_as_the_job_says(distributed):
    job = distributed("torchrun")
    job.spec["rendezvous_timeout"] = 1
    job.script("")

    node = job.run(rank=0, of=2)

    assert node.code != 0
    assert "1/2 clients joined" in node.stderr


def test_a_launchers_own_failure_is_reported_in_its_words(distributed):
    job = distributed("mpi", mpi_options="--no-such-option")
    job.script("")

    failure = job.run().failure

    assert failure.startswith("algo-1: mpirun exited with code")
    assert "no-such-option" in failure


@pytest.mark.slow
def test_a_worker_that_needs_40_s_to_save_gets_them_though_the_others_die_at_once(distributed, bed):
    torchrun, together, apart = jobs = [distributed("torchrun", 2), distributed("mpi"), distributed("mpi")]
    apart.prefix = bed.prefix
    for job in jobs:
        job.script(
            RANK + "heard = []\n"
            "if rank == 1: signal.signal(signal.SIGTERM, lambda *_: heard.append(1))\n"
            "print('ready')\n"
            "while not heard: time.sleep(0.05)\n"
            "time.sleep(40)\n"
            "print('saved after', len(heard))"
        )
    runs = [[torchrun.start()], together.start_all(2), apart.start_apart(2)]
    for nodes in runs:
        for node in nodes:
            node.wait_for("ready", count=2 // len(nodes))

    for nodes in runs:
        for node in nodes:
            node.process.terminate()

    for job, nodes in zip(jobs, runs, strict=True):
        assert {node.result["outcome"] for node in nodes} == {"stopped"}
        assert nodes[-1].stdout.endswith(b"saved after 1\n")
        assert job.processes() == []


@pytest.mark.parametrize("layout", ["together", "apart"])
def test_mpi_ranks_on_two_nodes_talk_and_each_sees_its_own_node(distributed, layout, request):
    job = distributed("mpi", 2, mpi_options="-x 'EXTRA=a b' --NCCL_DEBUG VERSION")
    job.spec.update(start={"kind": "module", "module": "train"}, args=AWKWARD)
    job.env.update(SLURM_JOBID="5", SLURM_NODELIST="elsewhere")
    names = ["SM_CURRENT_HOST", "TEST_NODE", "OMPI_COMM_WORLD_LOCAL_RANK", "EXTRA", "NCCL_DEBUG", "SLURM_JOBID"]
    job.script(
        MPI + "import socket\n"
        "if world.rank == 0: socket.create_server((os.environ['MASTER_ADDR'], int(os.environ['MASTER_PORT'])))\n"
        f"print(json.dumps([world.rank, world.allreduce(world.rank), *map(os.getenv, {names}), *sys.argv[1:]]))"
    )

    nodes = start(job, layout, request)

    for index, node in enumerate(nodes):
        assert sorted(node.printed) == [
            [2 * index + local, 6, f"algo-{index + 1}", str(index), str(local), "a b", "VERSION", "5", *AWKWARD]
            for local in range(2)
        ]
    assert job.processes() == []


@pytest.mark.parametrize("layout", ["together", "apart"])
def test_one_failed_mpi_rank_ends_every_node_with_its_code(distributed, layout, request):
    job = distributed("mpi")
    job.script(MPI + "world.barrier()\nif world.rank == 1: os._exit(7)\ntime.sleep(3600)")

    first, second = start(job, layout, request)

    assert (first.code, second.code, job.processes()) == (7, 7, [])
    assert first.failure == second.failure == "algo-2: rank 1 exited with code 7"
    assert second.result["time"] < first.result["time"]


def test_an_uncaught_exception_under_mpi_does_not_hang_the_others(distributed):
    job = distributed("mpi", 2)
    job.script(MPI + "if world.rank == 1: raise KeyError('label')\nworld.barrier()")

    failure = job.run().failure

    assert failure.startswith("algo-1: rank 1 exited with code 1\n")
    assert failure.endswith("KeyError: 'label'")


@pytest.mark.parametrize("lost", [0, 1])
def test_an_mpi_job_ends_when_a_runner_is_killed(distributed, lost):
    job = distributed("mpi")
    job.script("print('ready'); time.sleep(3600)")
    nodes = job.start_all(2)
    for node in nodes:
        node.wait_for("ready")

    nodes[lost].process.kill()

    assert f"lost contact with algo-{lost + 1}" in nodes[1 - lost].failure
    wait_until(lambda: not job.processes(), "every process to end")


def test_what_an_mpi_rank_leaves_behind_has_time_to_end_on_every_node(distributed):
    job = distributed("mpi")
    job.script("""
        ready, ready_end = os.pipe()
        if os.fork() == 0:
            os.closerange(1, 3)  # or else the runner would wait for its output
            def save(*_):
                time.sleep(2)
                open("saved by " + os.environ["SM_CURRENT_HOST"], "w").close()
                os._exit(0)
            signal.signal(signal.SIGTERM, save)
            os.write(ready_end, b".")
            time.sleep(3600)
        os.read(ready, 1)
    """)

    assert [node.code for node in job.start_all(2)] == [0, 0]
    assert sorted(path.name for path in job.folder.glob("code/saved*")) == ["saved by algo-1", "saved by algo-2"]


def test_restarts_do_not_use_up_the_runners_descriptors(distributed):
    job = distributed("torchrun")
    job.env["PET_MAX_RESTARTS"] = "8"
    job.script("""
        runner = os.getpid()
        for _ in ("shim", "torchrun", "runner"):
            runner = open(f"/proc/{runner}/stat").read().rpartition(")")[2].split()[1]
        print(len(os.listdir(f"/proc/{runner}/fd")))
        sys.exit(os.environ["TORCHELASTIC_RESTART_COUNT"] != "8")
    """)

    counts = job.run().printed

    assert len(counts) == 9
    assert min(counts[-3:]) <= max(counts[:3])


def test_a_node_with_another_key_is_not_admitted(distributed):
    job = distributed("mpi")
    job.spec["rendezvous_timeout"] = 3
    job.script("print('started')")

    first, second = job.start(0, 2), job.start(1, 2, env={"SORTIE_CLUSTER_KEY": "another"})

    assert "algo-2 did not join" in first.failure
    assert "algo-1 did not admit this node" in second.failure
    assert first.stdout == second.stdout == b""


def test_a_node_runs_nothing_for_a_peer_without_the_key(distributed):
    job = distributed("mpi")
    job.prefix = []  # Only this test listens, on loopback.
    job.script("")
    order = json.dumps({"kind": "run", "command": "touch ran"}).encode()
    with socket.create_server(("127.0.0.1", job.port)) as server:
        server.settimeout(120)
        node = job.start(1, 2)
        with server.accept()[0] as connection, connection.makefile("rb") as stream:
            connection.sendall(stream.read(32))  # its own challenge
            hello = stream.readline()
            connection.sendall(hello + hello.split()[0] + b" " + order + b"\n")

            assert stream.read() == b""

    node.process.terminate()
    assert node.result["outcome"] == "stopped"
    assert not (job.folder / "code/ran").exists()


def test_stray_connections_do_not_keep_the_nodes_from_meeting(distributed, bed):
    job = distributed("mpi")
    job.prefix = bed.prefix
    job.env["SORTIE_CLUSTER_KEY"] = None
    (job.folder / "cluster.key").write_text("made-up-key\n")
    job.script("print(1)")
    first = job.start(0, 2)
    wait_until(lambda: bed.listens(job.port), "the first node to listen")
    assert not bed.listens(job.port, host=ADDRESS)

    with bed.call(socket.socket) as silent, bed.call(socket.socket) as talkative:
        silent.connect(("127.0.0.1", job.port))
        talkative.connect(("127.0.0.1", job.port))
        talkative.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\nAccept: */*\r\n\r\n")

        assert job.start(1, 2).printed == first.printed == [1]


def test_smddp_runs_under_its_wrapper_with_the_settings_of_the_instance_type(distributed, bed):
    job = distributed("smddp")
    job.prefix = bed.prefix
    job.spec["instance_type"] = "ml.p4d.24xlarge"
    job.tool("smddprun", 'WRAPPED=1 exec "$@"')
    names = ["WRAPPED", "SMDATAPARALLEL_SERVER_PORT", "FI_PROVIDER", "FI_EFA_USE_DEVICE_RDMA", "NCCL_PROTO"]
    job.script(f"print(json.dumps([*map(os.getenv, {names})]))")

    assert [node.printed for node in job.start_apart(2)] == [[["1", "7592", "efa", "1", "simple"]]] * 2


def test_xla_gets_the_toolkits_command_and_variables(job):
    """PyTorch/XLA cannot run here, so a file of the bundle takes its spawner's place."""
    job.script("", name="train.py")
    job.script(
        "print(json.dumps([*sys.argv[1:], os.environ['XRT_WORKERS'], os.environ['XRT_HOST_ORDINAL']]))",
        name="torch_xla/distributed/xla_spawn.py",
    )
    job.spec.update(distribution={"kind": "xla"}, args=["--lr", "1"])

    assert job.run(rank=1, of=2, env={"SORTIE_NUM_GPUS": "4"}).printed == [
        ["--num_gpus", "4", "train.py", "--lr", "1", "localservice:0;algo-1:43857|localservice:1;algo-2:43857", "1"]
    ]
