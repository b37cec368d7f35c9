"""Starting the ranks with Open MPI's mpirun, 4 or 5, for `mpi` and `smddp`. It needs no sshd on any node."""

from __future__ import annotations

import os
import shlex
import shutil
from functools import partial

from ..base.files import write_text
from ..base.outcome import CannotStart, Unready
from ..nodes.gathering import Meeting, cluster_key, gather, join
from ..ranks.launch import Launch, runner_command
from ..ranks.monitor import Peers
from ..setup.environment import prepend
from ..setup.job import Job
from ..setup.program import Program, has_module, is_python, worker_program
from .mpi_peers import Follower, Leader

AGENT = "sortie-remote-shell"
SMDDP_PORT = 7592
# mpirun would take its hosts from these, and its ranks would look for that scheduler's PMIx server.
SCHEDULER_PREFIXES = ("SLURM_", "PMI_", "PMIX_NAMESPACE", "PMIX_RANK", "PMIX_SERVER_")
MPI_PREFIXES = ("OMPI_", "PRTE_", "PMIX_", "PMI_")
# With one of these the user wants mpirun to handle the output.
OUTPUT_OPTIONS = {"tag-output", "timestamp-output", "output", "output-filename", "merge-stderr-to-stdout", "xml"}

# Settings go in variables: each version ignores the other's, and the user's own `--mca` options win.
SETTINGS = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "^openib",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",  # Containers forbid reading another process's memory.
    "OMPI_MCA_orte_abort_on_non_zero_status": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
    "OMPI_MCA_rmaps_base_mapping_policy": "slot",
    "PRTE_MCA_rmaps_default_mapping_policy": "slot",
    "NCCL_MIN_NRINGS": "4",
}
REMOTE_SHELL = {
    "OMPI_MCA_plm_rsh_agent": AGENT,
    "PRTE_MCA_plm_ssh_agent": AGENT,
    "OMPI_MCA_plm_rsh_no_tree_spawn": "1",
    "PRTE_MCA_plm_ssh_no_tree_spawn": "1",
    "OMPI_MCA_orte_leave_session_attached": "1",  # or else a daemon's complaints are lost
    "OMPI_MCA_if_base_do_not_resolve": "1",
    "PRTE_MCA_prte_do_not_resolve": "1",
}


def defaults(job: Job) -> dict[str, str]:
    cluster = job.cluster
    values = dict(SETTINGS)
    if cluster.interface:
        values.update(OMPI_MCA_btl_tcp_if_include=cluster.interface, OMPI_MCA_oob_tcp_if_include=cluster.interface)
    # Open MPI 5 refuses loopback on a machine that has any other interface.
    if cluster.interface and cluster.interface != "lo":
        values["PRTE_MCA_prte_if_include"] = cluster.interface
    debug = _options(job)[1]
    if debug:
        values["NCCL_DEBUG"] = debug
    if job.distribution == "smddp":
        values.update(FI_PROVIDER="efa", RDMAV_FORK_SAFE="1")
        if len(cluster.team) == 1:
            values["SMDATAPARALLEL_USE_SINGLENODE"] = "1"
        else:
            values.update(
                SMDATAPARALLEL_USE_HOMOGENEOUS="1",
                SMDATAPARALLEL_SERVER_ADDR=cluster.master_addr,
                SMDATAPARALLEL_SERVER_PORT=str(SMDDP_PORT),
                SAGEMAKER_INSTANCE_TYPE=cluster.instance_type,
            )
    return values


def plan(job: Job, python: str, environment: dict[str, str]) -> tuple[Launch, Peers]:
    cluster = job.cluster
    if not shutil.which("mpirun", path=environment.get("PATH")):
        raise Unready("mpirun is not on PATH", "Install Open MPI, or load it with the job's `setup`.")
    program = _program(job, python, environment)
    options = _options(job)[0]
    # Not the hosts' own names, which mpirun would shorten, look up, or take for its own.
    aliases = {} if cluster.on_loopback else {f"sortie-node-{n}": host for n, host in enumerate(cluster.team) if n}
    for_launcher = {name: value for name, value in environment.items() if not name.startswith(SCHEDULER_PREFIXES)}
    if aliases:
        _provide_remote_shell(job, for_launcher)
    leads = cluster.host == cluster.team[0]
    launch = Launch(
        program,
        for_launcher,
        _mpirun(job, list(aliases), options, environment) if leads else [],
        name="mpirun" if leads else "the MPI daemon",
        rank_variable="OMPI_COMM_WORLD_RANK",
        worker_variables=partial(_worker_variables, job, environment, options),
        relays_output=not any(word.startswith("-") and word.lstrip("-") in OUTPUT_OPTIONS for word in options),
    )
    return launch, _peers(job, aliases) if len(cluster.team) > 1 else Peers()


def _worker_variables(job: Job, environment: dict[str, str], options: list[str], rank: int) -> dict[str, str]:
    cluster = job.cluster
    names = {name for name in environment if name.startswith("SLURM_")}
    if cluster.on_loopback and cluster.host != cluster.team[0]:
        # The rank has inherited the first node's variables. It keeps those that mpirun sets.
        exported = {word.partition("=")[0] for flag, word in zip(options, options[1:]) if flag == "-x" and "=" in word}
        names = {name for name in environment if not name.startswith(MPI_PREFIXES)} - exported
    values = {name: environment[name] for name in names}
    if cluster.on_loopback:
        values["OMPI_COMM_WORLD_LOCAL_RANK"] = str(rank % job.processes)
        values["OMPI_COMM_WORLD_LOCAL_SIZE"] = str(job.processes)
    return values


def _options(job: Job) -> tuple[list[str], str | None]:
    """The user's options for mpirun, and the value of the SDK's own `--NCCL_DEBUG` among them."""
    given = job.spec.mpi_options
    try:
        words = shlex.split(given) if isinstance(given, str) else list(given)
    except ValueError as error:
        raise CannotStart(f"the custom MPI options cannot be split into words: {error}") from error
    for index, word in enumerate(words):
        if word.startswith("--NCCL_DEBUG="):
            return words[:index] + words[index + 1 :], word.partition("=")[2]
        if word == "--NCCL_DEBUG" and index + 1 < len(words):
            return words[:index] + words[index + 2 :], words[index + 1]
    return words, None


def _program(job: Job, python: str, environment: dict[str, str]) -> Program:
    # `-m mpi4py` turns an uncaught exception into MPI_Abort, where MPI_Finalize would wait for the others for ever.
    has_mpi4py = is_python(job) and has_module(python, "mpi4py", environment)
    return worker_program(job, python, through=["-m", "mpi4py"] if has_mpi4py else [])


def _mpirun(job: Job, remote: list[str], options: list[str], environment: dict[str, str]) -> list[str]:
    capacity = len(job.cluster.team) * job.processes
    total = job.spec.framework_parameters.get("sagemaker_mpi_num_processes") or capacity
    slots = (
        ",".join(f"{host}:{job.processes}" for host in ["localhost", *remote]) if remote else f"localhost:{capacity}"
    )
    argv = ["mpirun", "--allow-run-as-root", "--host", slots, "-np", str(total), *options]
    return [*argv, *_wrapper(job, environment), *runner_command("--shim")]


def _wrapper(job: Job, environment: dict[str, str]) -> list[str]:
    """AWS's own, where the image has it. Source: sagemaker-training-toolkit's smdataparallel.py and mpi.py."""
    model_parallel = job.spec.hyperparameters.get("mp_parameters")
    wrapper = []
    if job.distribution == "smddp":
        wrapper = ["smddprun"]
    elif isinstance(model_parallel, dict) and model_parallel.get("ddp_dist_backend", "auto") == "auto":
        wrapper = ["smddpmprun", "-i", job.cluster.instance_type, "--allow-bypass"]
    return wrapper if wrapper and shutil.which(wrapper[0], path=environment.get("PATH")) else []


def _provide_remote_shell(job: Job, environment: dict[str, str]) -> None:
    """A script on PATH, because mpirun splits the agent's name at spaces and colons. The daemons look for it too."""
    folder = os.path.join(job.folders.scratch, "bin")
    os.makedirs(folder, exist_ok=True)
    path = os.path.join(folder, AGENT)
    write_text(path, f'#!/bin/sh\nexec {shlex.join(runner_command("--remote-shell"))} "$@"\n')
    os.chmod(path, 0o700)
    prepend(environment, "PATH", folder)
    environment.update(REMOTE_SHELL)


def _peers(job: Job, aliases: dict[str, str]) -> Peers:
    host, leader = job.cluster.host, job.cluster.team[0]
    meeting = Meeting(job.cluster, cluster_key(job.spec), job.spec.rendezvous_timeout, "MPI job")
    return Leader(job, gather(meeting), aliases) if host == leader else Follower(host, leader, *join(meeting))
