"""The supervisor's platform in a Kubernetes pod, where it is the first process.

The cluster can end a job's other pods only by deleting them, with their logs. So the pods end each other.
"""

from __future__ import annotations

import json
import os
import signal
import tempfile
import time
from contextlib import suppress
from typing import Any, Iterable

from ..aws.transfers import Transfers
from ..base.outcome import STOPPED_CODE, CannotStart, Ending, Unready, attempt_step, say
from ..base.tracebacks import shorten
from ..setup.spec import Spec
from .gathering import Meeting
from .orders import Event, Order
from .platform import Platform

EVICTED_CODE = 197  # The Job's failure policy replaces a pod that exits with this.
PORT = 7778
STOP_ANNOTATION = 'sortie/stop="true"'
TERMINATION_LOG = "/dev/termination-log"
MESSAGE_BYTES = 3000  # The kubelet keeps 4096, and fewer in a pod of many containers.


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


def _make_private(folders: Iterable[str]) -> None:
    """The kubelet gives a new folder the mode of the claim's root. A folder that holds files keeps its mode."""
    for folder in folders:
        with suppress(OSError):  # Only its owner may.
            if not os.listdir(folder):
                os.chmod(folder, 0o700)


def _require_writable(folders: Iterable[str]) -> None:
    """Fails now, or the script would fail when it saves, after all its training."""
    for folder in folders:
        try:
            os.makedirs(folder, exist_ok=True)
            # On NFS and Lustre only an attempt tells. The file has no name, or loses it at once.
            tempfile.TemporaryFile(dir=folder, prefix=".sortie-").close()
        except OSError as error:
            raise Unready(
                f"the user {os.geteuid()} cannot write to {folder}: {error.strerror}",
                "Give that user a folder on the volume, and set securityContext.runAsUser or fsGroup in "
                "kubernetes.pod_patch.",
            ) from error


class Pod(Platform):
    def __init__(self, spec: Spec) -> None:
        os.dup2(1, 2)  # As one stream, the log keeps its order.
        if spec.pod.get("opening_line"):
            print(spec.pod["opening_line"], flush=True)
        _find_place(spec.pod)
        super().__init__(spec)
        self.signals = [signal.SIGTERM, signal.SIGINT]  # They mean that the pod is being evicted.
        self.max_run = spec.pod["max_run"]
        self._transfers = Transfers(spec.pod["s3"], self.variables, spec.region)

    def meeting(self) -> Meeting | None:
        if not self.spec.pod["gang"] or len(self.cluster.hosts) == 1:
            return None
        key = self.spec.pod["run"].encode()
        return Meeting(self.cluster._replace(master_port=PORT), key, self.spec.rendezvous_timeout, "job")

    def request(self) -> Event | None:
        host = self.cluster.host
        with suppress(OSError), open(self.spec.pod["annotations"], encoding="utf-8") as file:
            if STOP_ANNOTATION in file.read().splitlines():
                return Event("stop", host, "stopped on request")
        return Event("lost", host, f"{host} was taken away") if self.received else None

    def on_broken_link(self, host: str, timed_out: bool) -> Event:
        """The pod of a lost machine is replaced. A pod that was killed, as for using too much memory, has failed."""
        if timed_out:
            return Event("lost", host, f"{host} no longer answers")
        return Event("failed", host, f"{host} was killed")

    def before_attempt(self) -> None:
        on_claim = self.spec.pod.get("folders", {}).get("on_claim", [])
        _make_private(on_claim)
        _require_writable([self.folders.model, self.folders.output_data])
        # On a volume of the user's, checkpoints may be there only to be read.
        _require_writable({self.folders.checkpoints}.intersection(on_claim))
        self._transfers.download()

    def after_attempt(self, order: Order, ending: Ending) -> int | None:
        loss = attempt_step(self.cluster.host, self._transfers.upload)
        if order.kind == "restart":
            say("this pod is being taken away" if self.received else f"{order.reason}; all nodes will start again")
            return EVICTED_CODE if self.received else None
        if order.kind == "stop":
            ending = ending._replace(outcome="stopped", headline=order.reason, detail="")
        elif order.kind == "fail" and ending.outcome == "stopped":
            ending = ending._replace(headline=f"ended because {order.reason}")
        loss = loss or attempt_step(self.cluster.host, self._require_nothing_unkept)
        only_lost = loss is not None and ending.outcome == "succeeded"
        if loss:  # A job whose results are lost has not succeeded.
            ending = loss if only_lost else ending._replace(detail=f"{ending.detail}\n{loss.headline}".strip())
        self._write_termination_message(ending, only_lost)
        if only_lost and self.spec.pod.get("retried"):
            return 0  # The operator would train again, and lose that too.
        if ending.outcome == "stopped":
            return STOPPED_CODE
        return 1 if ending.exit_code == EVICTED_CODE else ending.exit_code

    def _require_nothing_unkept(self) -> None:
        unkept = self.spec.pod.get("folders", {}).get("unkept", [])
        lost = [folder for folder in unkept if any(names for _, _, names in os.walk(folder))]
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
