"""One node's part of a job, from node.json to result.json."""

from __future__ import annotations

import os
import signal
import sys
import time
from typing import Callable

from .base import linux, processes
from .base.masking import hide
from .base.outcome import (
    STOPPED_CODE,
    CannotStart,
    Ending,
    Unready,
    forget_last_attempt,
    from_os_error,
    not_started,
    record,
    say,
)
from .ranks.launch import Launch, runner_command
from .ranks.monitor import PASSED_ON, Monitor, Peers, stop_signals
from .setup.cluster import Cluster, job_variables, locate, wait_for_master
from .setup.devices import count_devices
from .setup.environment import for_script
from .setup.job import Job
from .setup.program import worker_program
from .setup.requirements import install
from .setup.sagemaker import write_config_files
from .setup.source import choose_start, provide_code
from .setup.spec import Spec

WAIT_WITHOUT_LAUNCHER = 30.0  # the most seconds for the first node's name


class Stopped(BaseException):
    """A signal came before the launcher started."""


def run_node(path: str) -> int:
    try:
        spec = Spec(path)
        cluster = locate(spec)
    except (CannotStart, OSError) as cause:
        error = from_os_error(cause) if isinstance(cause, OSError) else cause
        say(f"{error}. {error.detail}".strip())
        return error.exit_code
    ending = _run(spec, cluster)
    if ending.headline:
        say(ending.headline)
    if ending.outcome == "unready" and ending.detail:
        say(ending.detail.splitlines()[-1])
    record(ending, spec.folders(cluster.host).output, cluster.host, cluster.rank)
    return ending.exit_code


def _run(spec: Spec, cluster: Cluster) -> Ending:
    linux.adopt_orphans()
    try:
        _on_stop(_raise_stopped)
        job = _prepare(spec, cluster)
        launch, peers = _plan(job)
        return Monitor(job, launch, peers).run()
    except Stopped:
        return Ending("stopped", STOPPED_CODE, time=time.time())
    except CannotStart as error:
        return not_started(cluster.host, error)
    except OSError as error:
        return not_started(cluster.host, from_os_error(error))
    except Exception:
        import traceback

        traceback.print_exc()
        return not_started(cluster.host, CannotStart("the runner itself failed", traceback.format_exc()))
    finally:
        _on_stop(_ignore)
        processes.kill_all()


def _on_stop(handler: Callable[[int, object], None]) -> None:
    for number in stop_signals():
        signal.signal(number, handler)
    for number in PASSED_ON:
        signal.signal(number, _ignore)


def _raise_stopped(_number: int, _frame: object) -> None:
    _on_stop(_ignore)
    raise Stopped


def _ignore(_number: int, _frame: object) -> None:
    """Unlike SIG_IGN, this is not inherited."""


def _prepare(spec: Spec, cluster: Cluster) -> Job:
    folders = spec.folders(cluster.host)
    forget_last_attempt(folders.output)
    # Outside a container it may lie on a disk of the node's own, among other users' files.
    os.makedirs(folders.checkpoints, 0o777 if spec.container else 0o700, exist_ok=True)
    for folder in (
        folders.intermediate,
        folders.output_data,
        folders.model,
        folders.config,
        folders.scratch,
    ):
        os.makedirs(folder, exist_ok=True)
    folders = folders._replace(code=provide_code(spec, folders.code))
    if spec.aws_secrets:
        from .aws.secrets import fetch_secrets

        os.environ.update(fetch_secrets(spec.aws_secrets, spec.region or ""))
    hide([*spec.masked, *(os.environ.get(name, "") for name in spec.secrets)])
    variables = {**os.environ, **job_variables(spec, cluster)}
    job = Job(spec, cluster, folders, count_devices(cluster.instance_type, variables), choose_start(spec))
    if not os.path.isdir(job.working_folder):
        raise CannotStart(f"there is no folder {job.working_folder}", "Check working_dir, and that the nodes see it.")
    write_config_files(job)
    return job


def _wait_for_first_node(job: Job) -> None:
    if job.distribution != "none" or job.start["kind"] == "command":
        wait_for_master(job.cluster, job.spec.rendezvous_timeout)
        return
    # These nodes may never meet, and the first may have ended already and taken its name with it.
    try:
        wait_for_master(job.cluster, min(job.spec.rendezvous_timeout, WAIT_WITHOUT_LAUNCHER))
    except Unready as error:
        say(f"{error}; starting without it")


def _plan(job: Job) -> tuple[Launch, Peers]:
    if len(job.cluster.hosts) > 1:
        _wait_for_first_node(job)
    if job.distribution == "torchrun":
        from .launchers import torchrun

        environment = for_script(job, {})
        python = install(job, torchrun.interpreter(environment), environment)
        return torchrun.plan(job, python, environment), Peers()
    if job.distribution in ("mpi", "smddp"):
        from .launchers import mpi

        environment = for_script(job, mpi.defaults(job))
        return mpi.plan(job, install(job, sys.executable, environment), environment)
    if job.distribution == "xla":
        from .launchers import xla

        environment = for_script(job, xla.defaults(job))
        return xla.plan(job, install(job, sys.executable, environment), environment), Peers()
    environment = for_script(job, {})
    program = worker_program(job, install(job, sys.executable, environment))
    return Launch(program, environment, runner_command("--shim")), Peers()
