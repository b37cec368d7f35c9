"""A Kubernetes pod's first process. It runs the node, as often as the job has to start again, and reports its end.

The cluster can end a job's other pods only by deleting them, logs and all. So the pods end each other.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from typing import Any, Callable

from ..aws.transfers import Transfers
from ..base import linux, processes
from ..base.events import Events
from ..base.outcome import (
    STOPPED_CODE,
    CannotStart,
    Ending,
    Unready,
    forget_last_attempt,
    from_os_error,
    how_it_ended,
    not_started,
    say,
    shell_code,
)
from ..base.tracebacks import shorten
from ..ranks.launch import RUNNER
from ..setup.cluster import job_variables, locate
from ..setup.pod_folders import keep_others_out, require_writable, with_files
from ..setup.spec import Spec
from .gang import Gang, Order
from .gathering import Meeting

EVICTED_CODE = 197  # The Job's failure policy replaces a pod that exits with this.
PORT = 7778
STOP_ANNOTATION = 'sortie/stop="true"'
TERMINATION_LOG = "/dev/termination-log"
MESSAGE_BYTES = 3000  # The kubelet keeps 4096, and fewer in a pod of many containers.
GRACE_AFTER_FAILURE = 5.0  # The others can finish no collective step, so a longer one would only delay the report.
POLL = 0.2


def run_pod(path: str) -> int:
    os.dup2(1, 2)  # As one stream, the log keeps its order.
    try:
        return Pod(path).run()
    except CannotStart as error:
        say(f"{error}. {error.detail}".strip())
        return error.exit_code


def _find_place(pod: dict[str, Any]) -> None:
    """Sets the variables from which the node learns where it is."""
    first = [pod["hosts"]["first"]] if pod["hosts"].get("first") else []
    hosts = first + [pod["hosts"]["pattern"].format(index) for index in range(pod["hosts"]["count"] - len(first))]
    name = os.environ.get("SORTIE_POD_NAME", "")
    if len(hosts) == 1:
        rank = "0"
    else:
        rank = str(hosts.index(name)) if name in hosts else os.environ.get("JOB_COMPLETION_INDEX", "")
    if not rank and not pod["gang"] and name:  # HyperPod's operator can run the pods as a Deployment, in no order.
        hosts, rank = [name], "0"
    if not rank:
        raise Unready(f"cannot tell which node this is: the pod {name} is not named like {hosts[-1]}")
    os.environ.update(SORTIE_HOSTS=",".join(hosts), SORTIE_NODE_RANK=rank)
    if len(hosts) == 1 or not pod["gang"]:
        os.environ.update(SORTIE_MASTER_ADDR="localhost")  # Where there are others, the operator joins them.


class Pod:
    def __init__(self, path: str) -> None:
        self._path = path
        self._spec = spec = Spec(path)
        if spec.pod.get("opening_line"):
            print(spec.pod["opening_line"], flush=True)
        _find_place(spec.pod)
        self._cluster = cluster = locate(spec)
        self._folders = spec.folders(cluster.host)
        self._output = self._folders.output
        variables = {**os.environ, **job_variables(spec, cluster)}
        self._transfers = Transfers(spec.pod["s3"], variables, spec.region)
        meeting = Meeting(cluster._replace(master_port=PORT), spec.pod["run"].encode(), spec.rendezvous_timeout, "job")
        self._meeting = meeting if spec.pod["gang"] and len(cluster.hosts) > 1 else None
        self._evicted = False
        self._time_limit = float("inf")
        linux.adopt_orphans()
        self._events = Events([signal.SIGTERM, signal.SIGINT, signal.SIGCHLD], self._on_signal)

    def run(self) -> int:
        while True:
            order, ending = self._attempt()
            loss = self._ending_of(self._transfers.upload)
            if order.kind != "restart":
                break
            if self._evicted:
                say("this pod is being taken away")
                return EVICTED_CODE
            say(f"{order.reason}; all nodes will start again")
        if order.kind == "stop":
            ending = ending._replace(outcome="stopped", headline=order.reason, detail="")
        elif order.kind == "failed" and ending.outcome == "stopped":
            ending = ending._replace(headline=f"ended because {order.reason}")
        loss = loss or self._ending_of(self._require_nothing_unkept)
        only_lost = loss is not None and ending.outcome == "succeeded"
        if loss:  # A job whose results are lost has not succeeded.
            ending = loss if only_lost else ending._replace(detail=f"{ending.detail}\n{loss.headline}".strip())
        self._write_termination_message(ending, only_lost)
        if only_lost and self._spec.pod.get("retried"):
            return 0  # The operator would train again, and lose that too.
        if ending.outcome == "stopped":
            return STOPPED_CODE
        return 1 if ending.exit_code == EVICTED_CODE else ending.exit_code

    def _on_signal(self, number: int) -> None:
        self._evicted = self._evicted or number != signal.SIGCHLD

    def _own_order(self) -> Order | None:
        with suppress(OSError), open(self._spec.pod["annotations"], encoding="utf-8") as file:
            if STOP_ANNOTATION in file.read().splitlines():
                return Order("stop", "stopped on request")
        if self._evicted:
            return Order("restart", f"{self._cluster.host} was taken away")
        if time.monotonic() > self._time_limit:
            return Order("stop", f"it reached max_run ({self._spec.pod['max_run']} s)")
        return None

    def _attempt(self) -> tuple[Order, Ending]:
        gang = Gang(self._cluster.host, self._meeting)
        ending = self._prepare(gang, gang.meet)
        if ending:  # There is nobody yet to agree with.
            order = self._own_order() or Order("failed", f"{self._cluster.host} failed")
            gang.report(order)
            return order, ending
        if self._spec.pod["max_run"]:
            self._time_limit = min(self._time_limit, time.monotonic() + self._spec.pod["max_run"])
        gang.listen(self._events)
        ending = self._prepare(gang, self._fill_folders) or self._run_node(gang)
        if not self._pass_on_own_order(gang):
            gang.report(
                Order("done") if ending.outcome == "succeeded" else Order("failed", f"{self._cluster.host} failed")
            )
        # A pod that has succeeded stays, since it is needed again if another is evicted.
        while not gang.order:
            self._events.wait(POLL)
            self._pass_on_own_order(gang)
        gang.part(self._events)
        return gang.order, ending

    def _pass_on_own_order(self, gang: Gang) -> bool:
        order = self._own_order()
        if order:
            gang.report(order)
        return order is not None

    def _prepare(self, gang: Gang, step: Callable[[], None]) -> Ending | None:
        """Runs a step that blocks, and gives it up when the pod has to end. None means that it went well."""
        endings: list[Ending | None] = []
        worker = threading.Thread(target=lambda: endings.append(self._ending_of(step)), daemon=True)
        if not self._own_order():
            worker.start()
            worker.join(POLL)
        while worker.is_alive() and not self._own_order() and (not gang.order or gang.order.kind == "restart"):
            self._events.wait(POLL / 4)
        return endings[0] if endings else Ending("stopped", STOPPED_CODE, time=time.time())

    def _ending_of(self, step: Callable[[], None]) -> Ending | None:
        try:
            step()
        except (CannotStart, OSError) as cause:
            error = from_os_error(cause) if isinstance(cause, OSError) else cause
        except Exception as cause:  # Whatever it is, the other pods must hear that this one has failed.
            error = CannotStart("the runner itself failed", repr(cause))
        else:
            return None
        say(f"{error}. {error.detail}".strip())
        return not_started(self._cluster.host, error)

    def _run_node(self, gang: Gang) -> Ending:
        forget_last_attempt(self._output)
        node = os.posix_spawn(sys.executable, [sys.executable, RUNNER, self._path], os.environ)
        kill_at = None
        while (code := dict(processes.reap()).get(node)) is None:
            self._events.wait(POLL)
            # The others hear of it before the script ends, or they would take its end for a failure.
            has_own_order = self._pass_on_own_order(gang)
            if kill_at is None and (gang.order or has_own_order):
                processes.send(node, signal.SIGTERM)
                failed = gang.order is not None and gang.order.kind == "failed"
                kill_at = time.monotonic() + GRACE_AFTER_FAILURE if failed else float("inf")
            if kill_at is not None and time.monotonic() > kill_at:
                processes.send(node, signal.SIGKILL)
        processes.kill_all()
        with suppress(OSError, ValueError), open(os.path.join(self._output, "result.json"), encoding="utf-8") as file:
            result = json.load(file)
            headline, _, detail = result["reason"].partition("\n")
            return Ending(result["outcome"], result["exit_code"], headline, detail, result["time"])
        if kill_at is not None:
            return Ending("stopped", STOPPED_CODE, time=time.time())
        return Ending(
            "failed", shell_code(code) or 1, f"{self._cluster.host}: the runner {how_it_ended(code)}", "", time.time()
        )

    def _fill_folders(self) -> None:
        on_claim = self._spec.pod.get("folders", {}).get("on_claim", [])
        keep_others_out(on_claim)
        require_writable([self._folders.model, self._folders.output_data])
        # On a volume of the user's, checkpoints may be there only to be read.
        require_writable({self._folders.checkpoints}.intersection(on_claim))
        self._transfers.download()

    def _require_nothing_unkept(self) -> None:
        lost = with_files(self._spec.pod.get("folders", {}).get("unkept", []))
        if lost:
            raise CannotStart(
                f"what the script saved in {' and '.join(lost)} was not kept, and is lost with its pod",
                "Set kubernetes.storage to an S3 prefix, or to {claim: NAME}.",
            )

    def _write_termination_message(self, ending: Ending, only_lost: bool) -> None:
        """`sortie status` reads it from the pod's status, in the form of result.json."""
        result = {"outcome": ending.outcome, "exit_code": ending.exit_code, "time": ending.time or time.time()}
        if only_lost:
            result["lost"] = True
        for limit in (MESSAGE_BYTES - 600, MESSAGE_BYTES // 3, MESSAGE_BYTES // 10, 100):
            reason = f"{ending.headline[: limit // 2]}\n{shorten(ending.detail, limit)}".strip()
            message = json.dumps({**result, "reason": reason}, ensure_ascii=False).encode(errors="replace")
            if len(message) <= MESSAGE_BYTES:
                break
        with suppress(OSError), open(os.open(TERMINATION_LOG, os.O_WRONLY | os.O_TRUNC), "wb") as file:
            file.write(message)
