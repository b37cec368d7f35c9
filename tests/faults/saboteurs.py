"""Each saboteur numbers one kind of step of a launch, and can make any one of them fail in several ways."""

import os
import shlex
import signal
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from beds.aws.faults import Dropped
from support.engines import require
from support.sortie import PROGRAM, Reply


class Saboteur:
    """Serves one launch. Without a `fault` it only counts."""

    faults = ()

    def __init__(self, sortie, place, fault="", step=0):
        self.sortie, self.place, self.fault, self.step = sortie, place, fault, step
        self.folder = sortie.home.parent

    def launch(self, *args):
        process = self.sortie.start(*args, env=self.prepare())
        self.aim_at(process)
        out, err = process.communicate(timeout=600)
        return Reply(process.returncode, out, err)

    def prepare(self):
        """Returns the launcher's further variables."""
        raise NotImplementedError

    def aim_at(self, launcher):
        pass

    def steps(self):
        """A few words on each step so far."""
        raise NotImplementedError

    def has_struck(self):
        return len(self.steps()) > self.step

    def while_it_lasts(self):
        """The variables with which `sortie list` meets the same trouble; None if it was over at once."""

    def relent(self):
        pass


class Disk(Saboteur):
    """Each file that is created, written, synced, renamed or linked, and each folder: see failing_disk.cpp."""

    faults = ("kill", "fill", "interrupt")
    command = "run"

    def prepare(self):
        return self._variables(self.command, self.step)

    def steps(self):
        log = self.folder / f"{self.command}.steps"
        return log.read_text().replace(str(self.folder), "").splitlines() if log.exists() else []

    def while_it_lasts(self):
        return self._variables("list", 0) if self.fault == "fill" else None

    def _variables(self, command, step):
        library = PROGRAM.with_name("failing_disk.so")
        require(library.exists(), f"{library}: ./dev build failing_disk")
        return {
            "LD_PRELOAD": library,
            "FAILING_COMMAND": command,
            "FAILING_FOLDER": self.folder,
            "FAILING_LOG": self.folder / f"{command}.steps",
            "FAILING_STEP": step,
            "FAILING_FAULT": self.fault,
        }


class SupervisorsDisk(Disk):
    faults = ("kill", "fill")
    command = "supervise"


class DriversDisk(Disk):
    """That of the launcher which a sweep with `max_parallel` leaves in the background."""

    faults = ("kill", "fill")
    command = "drive"


class AwsCalls(Saboteur):
    faults = ("kill_before", "kill_after", "interrupt", "drop_request", "drop_reply", "throttle", "expire")

    def prepare(self):
        aws, self._aimed = self.place.aws, threading.Event()
        if self.fault == "throttle":
            aws.throttle("*", times=3, after=self.step)
        elif self.fault.startswith("drop"):
            getattr(aws, self.fault)("*", after=self.step)
        elif self.fault:
            aws.before("*", self._strike, after=self.step)
        return {"AWS_MAX_ATTEMPTS": 2}  # so that the throttling outlasts a call's own patience

    def aim_at(self, launcher):
        self._launcher = launcher
        self._aimed.set()

    def launch(self, *args):
        reply = super().launch(*args)
        self._steps = [call.operation for call in self.place.aws.calls]
        return reply

    def steps(self):
        return self._steps

    def while_it_lasts(self):
        return {} if self.fault == "expire" else None

    def relent(self):
        self.place.aws.clear_faults()

    def _strike(self, call):
        if self.fault == "expire":
            self.place.aws.expire_keys()
            return
        self._aimed.wait()
        os.kill(self._launcher.pid, signal.SIGINT if self.fault == "interrupt" else signal.SIGKILL)
        if self.fault == "kill_before":
            raise Dropped


@dataclass
class Words:
    """What a tool says when its reply is lost, when it is throttled, and when its keys have expired."""

    lost: str
    throttled: str
    expired: str
    status: int = 1


_SBATCH = "sbatch: error: Batch job submission failed: "
_SQUEUE = "slurm_load_jobs error: "
_SLURM = (
    "Socket timed out on send/recv operation",
    "Resource temporarily unavailable",
    "Protocol authentication error",
)
_WORDS = {
    "sbatch": Words(*(_SBATCH + words for words in _SLURM)),
    "squeue": Words(*(_SQUEUE + words for words in _SLURM)),
    "ssh": Words(
        "Connection to login closed by remote host.",
        "kex_exchange_identification: read: Connection reset by peer",
        "root@login: Permission denied (publickey).",
        status=255,
    ),
    "kubectl": Words(
        "error: unexpected EOF",
        "Error from server (TooManyRequests): the server has received too many requests",
        "error: You must be logged in to the server (Unauthorized)",
    ),
    # With these, a login node writes to its disk.
    **dict.fromkeys(
        ("mkdir", "tar", "mv", "ln"), Words("Stale file handle", "Disk quota exceeded", "No space left on device")
    ),
}
# The launcher leads its own session. Each step takes the first free number, as a file.
_WRAPPER = """
run() {{ "$real" {options} "$@"; }}
fail() {{ echo "$1" >&2; exit {status}; }}
[[ $FAILING_CALLS && " $* " != *" -G "* && " $* " != *" config view "* ]] || {{ run "$@"; exit; }}
set -o noclobber
step=0
until {{ echo "${{0##*/}} ${{*: -3}}" >"$FAILING_CALLS/$step"; }} 2>/dev/null; do ((++step < 1000)) || exit; done
read -r _ _ _ _ _ launcher _ </proc/$$/stat
[[ $FAILING_FAULT == expire ]] && ((step >= FAILING_STEP)) && fail {expired}
((step == FAILING_STEP)) && case $FAILING_FAULT in
  kill_before) kill -KILL "$launcher"; exit 1 ;;
  kill_after) run "$@" &>/dev/null; kill -KILL "$launcher"; exit 1 ;;
  interrupt) run "$@" &>/dev/null; kill -INT -- "-$launcher"; exit 130 ;;
  drop_request) fail {lost} ;;
  drop_reply) run "$@" &>/dev/null; fail {lost} ;;
  throttle) fail {throttled} ;;
esac
run "$@"
"""


@contextmanager
def wrapped(bed, tools):
    """Lets `ToolCalls` reach these tools. They act as ever for any other caller."""
    with ExitStack() as wrappers:
        for tool in tools:
            words = {name: shlex.quote(str(text)) for name, text in vars(_WORDS[tool]).items()}
            # One connection for all, which ends with the bed.
            shared = f"-o ControlMaster=auto -o ControlPath={bed.folder}/home/ssh.sock -o ControlPersist=60"
            script = _WRAPPER.format(options=shared if tool == "ssh" else "", **words)
            wrappers.enter_context(bed.wrapping(tool, script))
        yield


class ToolCalls(Saboteur):
    faults = AwsCalls.faults

    def prepare(self):
        return self._variables("run", self.step)

    def steps(self):
        files = sorted((self.folder / "run.steps").iterdir(), key=lambda file: int(file.name))
        return [file.read_text().strip()[:200] for file in files]

    def while_it_lasts(self):
        return self._variables("list", 0) if self.fault == "expire" else None

    def _variables(self, command, step):
        (self.folder / f"{command}.steps").mkdir(exist_ok=True)
        return {"FAILING_CALLS": self.folder / f"{command}.steps", "FAILING_STEP": step, "FAILING_FAULT": self.fault}
