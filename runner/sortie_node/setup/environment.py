"""The script's variables. Weakest first: our defaults, the node's own, the contract, the job's."""

from __future__ import annotations

import os

from ..base.outcome import say
from . import fabric, sagemaker
from .cluster import job_variables
from .job import Job

# Linux refuses to start a program with a longer argument or variable (MAX_ARG_STRLEN).
STRING_LIMIT = 128 * 1024


def for_script(job: Job, launcher_defaults: dict[str, str]) -> dict[str, str]:
    cluster = job.cluster
    # A job started from inside another one must not see that one's channels and hyperparameters.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("SM_HP_", "SM_CHANNEL_"))}
    inherited.pop("SORTIE_CLUSTER_KEY", None)
    added = {
        **sagemaker.variables(job),
        "MASTER_ADDR": cluster.master_addr,
        "MASTER_PORT": str(cluster.master_port),
        **job_variables(job.spec, cluster),
    }
    values = {
        "PYTHONUNBUFFERED": "1",
        **fabric.defaults(job, on_sagemaker=not os.environ.get("SORTIE_HOSTS")),
        **launcher_defaults,
        **inherited,
        **_those_that_fit(added),
    }
    prepend(values, "PYTHONPATH", job.folders.code)
    return values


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
