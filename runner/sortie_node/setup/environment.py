"""The script's variables. Weakest first: our defaults, the node's own, the contract, the job's."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys

from ..base.outcome import say
from . import fabric, sagemaker
from .changes import ENVIRONMENT_MARKS
from .cluster import job_variables, variables_in
from .job import Job

# Linux refuses to start a program with a longer argument or variable (MAX_ARG_STRLEN).
STRING_LIMIT = 128 * 1024
# Another job's channels and hyperparameters, the nodes' key, and what leads to a runner.
NOT_PASSED_ON = re.compile("SM_HP_.*|SM_CHANNEL_.*|SORTIE_(CLUSTER_KEY|SUPERVISOR_SOCKET|PROBE)")


def for_script(job: Job, launcher_defaults: dict[str, str]) -> dict[str, str]:
    cluster = job.cluster
    inherited = {name: value for name, value in os.environ.items() if not NOT_PASSED_ON.fullmatch(name)}
    _enter_own_environment(inherited)
    contract = {
        **sagemaker.variables(job),
        "MASTER_ADDR": cluster.master_addr,
        "MASTER_PORT": str(cluster.master_port),
    }
    own = _job_variables(job, {**inherited, **contract})
    defaults = {
        "PYTHONUNBUFFERED": "1",
        "NODE_RANK": str(cluster.rank),  # for a script that starts its own ranks, as Lightning's do
        **_thread_limit(job),
        **fabric.defaults(job, on_sagemaker=not os.environ.get("SORTIE_HOSTS")),
        **launcher_defaults,
    }
    values = {**defaults, **inherited, **_those_that_fit({**contract, **own})}
    # So that a job which the script starts can tell them from the user's (src/job/node/variables.cpp).
    values["SORTIE_DEFAULTS"] = json.dumps({name: defaults[name] for name in defaults.keys() - inherited.keys()})
    values.update(fabric.proxy_exceptions(cluster, values))
    if job.spec.code_on_pythonpath:
        prepend(values, "PYTHONPATH", job.folders.code)
    return values


def _enter_own_environment(environment: dict[str, str]) -> None:
    """Where the job's `python` names one that is not active, so that `python` and its commands are that one's too."""
    programs = os.path.join(sys.prefix, "bin")
    if not any(os.path.exists(os.path.join(sys.prefix, mark)) for mark in ENVIRONMENT_MARKS):
        return
    if shutil.which(os.path.basename(sys.executable), path=environment.get("PATH")) != sys.executable:
        prepend(environment, "PATH", programs)
        if sys.prefix != sys.base_prefix:
            environment["VIRTUAL_ENV"] = sys.prefix


def _job_variables(job: Job, known: dict[str, str]) -> dict[str, str]:
    values = job_variables(job.spec, job.cluster, known)
    for name, value in job.spec.environment.items():
        for piece in variables_in(value):
            if piece["otherwise"] and not (known.get(piece["variable"]) or values.get(piece["variable"])):
                say(f"{name} names the variable {piece['variable']}, which is not set on this node; it stays text")
    return values


def _thread_limit(job: Job) -> dict[str, str]:
    if not os.environ.get("SORTIE_CPU_SHARERS"):
        return {}
    return {"OMP_NUM_THREADS": str(max(1, job.devices.cpus // (1 if job.distribution == "none" else job.processes)))}


def prepend(environment: dict[str, str], name: str, folder: str) -> None:
    environment[name] = os.pathsep.join(filter(None, [folder, environment.get(name)]))


def room() -> int:
    """The bytes that the variables may take, and the arguments as well, with some left for the launcher's."""
    return os.sysconf("SC_ARG_MAX") // 3


def size_of(text: str) -> int:
    return len(os.fsencode(text)) + 9  # its end mark and a pointer


def _those_that_fit(values: dict[str, str]) -> dict[str, str]:
    kept = {}
    left = room()
    sizes = {name: size_of(f"{name}={value}") for name, value in values.items()}
    for name in sorted(values, key=lambda name: (name.startswith("SM_HP_"), sizes[name])):
        if sizes[name] <= min(left, STRING_LIMIT) and "=" not in name and "\0" not in name + values[name]:
            kept[name] = values[name]
            left -= sizes[name]
    unset = sorted(set(values) - set(kept))
    if unset:
        names = ", ".join(unset[:8]) + (f" and {len(unset) - 8} more" if len(unset) > 8 else "")
        say(f"not set, because no variable can hold them: {names}. See $SM_INPUT_CONFIG_DIR/hyperparameters.json")
    return kept
