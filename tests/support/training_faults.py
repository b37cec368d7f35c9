"""Faults to put into a small gloo job of four ranks, and quiet work that is no fault."""

import textwrap
from typing import NamedTuple

SCRIPT = """\
import atexit, ctypes, os, signal, socket, subprocess, sys, threading, time, traceback
from datetime import timedelta
import torch
import torch.distributed as dist
rank = int(os.environ.get("RANK") or os.environ["NODE_RANK"])
world = int(os.environ.get("WORLD_SIZE") or os.environ["SM_HOST_COUNT"])
def spin(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass
def in_background(work):
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread
def act():
{act}
def step():
{step}
{before}
dist.init_process_group("gloo", rank=rank, world_size=world)
group = dist.new_group(timeout=timedelta(seconds={timeout}))
{setup}
for number in range(4):
    if rank == {rank} and number == 2:
        act()
    step()
dist.barrier()
os._exit(0)
"""
HERE = "# here"


class Fault(NamedTuple):
    cause: str
    rank: int
    act: str = "pass"  # what the culprit does in the third step. HERE marks the line to be named.
    setup: str = ""
    before: str = ""  # the process group
    step: str = "dist.all_reduce(torch.ones(4), group=group)"
    timeout: int = 1800
    module: str = ""  # lib/data.py

    @property
    def files(self):
        fields = self._asdict() | {name: textwrap.indent(getattr(self, name), "    ") for name in ("act", "step")}
        return {"train.py": SCRIPT.format(**fields), "lib/data.py": self.module}

    @property
    def expected(self):
        marks = [(file, n) for file, text in self.files.items() for n, s in enumerate(text.split("\n"), 1) if HERE in s]
        return (self.cause, self.rank, *(marks[0] if marks else (None, None)))


LOADER = """\
class Data(torch.utils.data.Dataset):
    def __len__(self):
        return 2
    def __getitem__(self, index):
        {}
"""
LOAD = "list(torch.utils.data.DataLoader(Data(), num_workers=1))"
DDP = "model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 2))"
BACKWARD = "model(torch.ones(2)).sum().backward()"
HANDLED = "try:\n    raise RuntimeError('CUDA out of memory.')\nexcept RuntimeError:\n    traceback.print_exc()\n"
SLEEP = "time.sleep(3600)  # here"
CHATTER = "def chatter():\n    while True:\n        print('alive')\n        time.sleep(0.2)\nin_background(chatter)"

FAILURES = {
    "exception": Fault("exception", 3, "{}['label']  # here"),
    "exception in a module": Fault(
        "exception",
        1,
        "import lib.data\nlib.data.load()",
        module="import json\ndef load():\n    json.loads('')  # here",
    ),
    "exception inside torch": Fault("exception", 0, "torch.ones(2, 3) @ torch.ones(2, 3)  # here"),
    "exception before a slow exit": Fault(
        "exception",
        2,
        "atexit.register(time.sleep, 60)\ntry:\n    1 / 0  # here\nfinally:\n    leave()",
        setup="def leave():\n    global group\n    group = None\n    dist.destroy_process_group()",
    ),
    "exception before a slow finally": Fault(
        "exception",
        1,
        "try:\n    1 / 0  # here\nfinally:\n    leave()",
        setup="def leave():\n    global group\n    group = None\n    dist.destroy_process_group()\n    time.sleep(60)",
    ),
    "exception after a handled one": Fault("exception", 2, HANDLED + "assert not rank  # here"),
    "exception in a loader": Fault("exception", 3, LOAD, setup=LOADER.format("return [][index]  # here")),
    "checkpoint cut short": Fault(
        "exception", 0, "torch.save(torch.ones(999), 'x')\nos.truncate('x', 900)\ntorch.load('x')  # here"
    ),
    "missing module": Fault("import", 2, "import not_installed  # here"),
    "arguments": Fault("arguments", 1, "__import__('argparse').ArgumentParser().parse_args(['--typo'])"),
    "allocation": Fault("host-memory", 1, "torch.empty(1 << 50)  # here"),
    "gpu memory": Fault("gpu-memory", 3, "raise torch.OutOfMemoryError('CUDA out of memory. Tried to')  # here"),
    "full disk": Fault("disk", 0, "torch.save(torch.ones(1 << 20), '/dev/full')  # here"),
    "gradient": Fault(
        "not-finite",
        2,
        "weight = torch.ones(1)\nweight.grad = weight / 0\n"
        "torch.nn.utils.clip_grad_norm_([weight], 1, error_if_nonfinite=True)  # here",
    ),
    "port": Fault(
        "port",
        0,
        "held = socket.create_server(('', 0))\ndist.TCPStore('127.0.0.1', held.getsockname()[1], 1, True)  # here",
    ),
    "segfault": Fault("crash", 3, "ctypes.string_at(0)  # here"),
    "abort": Fault("crash", 0, HANDLED + "os.abort()  # here"),
    "kill": Fault("killed", 2, HANDLED + "os.kill(os.getpid(), signal.SIGKILL)"),
    "killed loader": Fault("killed", 1, LOAD + "  # here", setup=LOADER.format("os.kill(os.getpid(), 9)")),
    "hard exit": Fault("early-exit", 3, "os._exit(0)"),
    "exit": Fault("early-exit", 0, "sys.exit()"),
    "other size": Fault("mismatch", 2, "dist.all_reduce(torch.ones(400), group=group)  # here"),
    "peers time out": Fault("stall", 2, SLEEP, timeout=4),
    "peers time out in another call": Fault("mismatch", 1, "dist.barrier(group=group)  # here", timeout=4),
}

HANGS = {
    "sleep": Fault("stall", 1, SLEEP),
    "deadlock under DDP": Fault(
        "stall", 3, "lock = threading.Lock()\nlock.acquire()\nlock.acquire()  # here", setup=DDP, step=BACKWARD
    ),
    "GIL held": Fault("stall", 0, "while True: ctypes.PyDLL(None).pause()  # here"),
    "threads print on": Fault("stall", 2, SLEEP, setup=CHATTER),
    "a waiting rank spins": Fault("stall", 3, SLEEP, setup="if rank == 0:\n    in_background(lambda: spin(3600))"),
    "before the group": Fault("stall", 2, before="if rank == 2:\n    " + SLEEP),
    "stopped": Fault("stall", 1, "os.kill(os.getpid(), signal.SIGSTOP)"),
    "other call": Fault("mismatch", 0, "dist.barrier(group=group)  # here"),
    "no recorder": Fault(
        "stall", 2, SLEEP, setup=f"del torch._C._distributed_c10d._dump_fr_trace_json\n{DDP}", step=BACKWARD
    ),
}

# Each takes QUIET seconds on one rank, while the other waits.
QUIET = 6
SLOWLY = f"for _ in range({QUIET} * 5):\n    time.sleep(0.2)\n    "
SERVER = """\
server = socket.create_server(("127.0.0.1", 0))
def serve():
    client = server.accept()[0]
    while True:
        client.send(bytes(300))
        time.sleep(0.2)
"""
WRITER = f"def write():\n    file = open('saved', 'wb', 0)\n{textwrap.indent(SLOWLY, '    ')}    file.write(bytes(500))"
QUIET_WORK = {
    "computes": Fault("", 0, f"spin({QUIET})"),
    "computes in a thread": Fault("", 1, f"in_background(lambda: spin({QUIET})).join()"),
    "computes in a child": Fault("", 1, f"subprocess.run(['timeout', '{QUIET}', 'sh', '-c', 'while :; do :; done'])"),
    "one long call with the GIL": Fault(
        "",
        0,
        f"signal.signal(signal.SIGALRM, lambda *_: 1 / 0)\nsignal.alarm({QUIET})\n"
        "try:\n    __import__('re').match('(a+)+b', 'a' * 99)\nexcept ZeroDivisionError:\n    pass",
    ),
    "saves slowly": Fault("", 0, f"file = open('saved', 'wb', 0)\n{SLOWLY}file.write(b'.')"),
    "saves slowly in a thread": Fault("", 1, "in_background(write).join()", setup=WRITER),
    "downloads slowly": Fault(
        "",
        1,
        "in_background(serve)\n"
        f"socket.create_connection(server.getsockname()).recv({QUIET} * 1500, socket.MSG_WAITALL)",
        setup=SERVER,
    ),
    "slow steps": Fault("", 0, step=f"for _ in range(2):\n    time.sleep({QUIET} / 8)\n    dist.barrier()"),
    "only prints": Fault("", 0, f"{SLOWLY}print('evaluating')"),
    "computes beside a collective": Fault(
        "",
        0,
        f"work = dist.barrier(async_op=True)\nspin({QUIET})\nopen('done', 'w')\nwork.wait()",
        step="if (rank, number) == (1, 2):\n    while not os.path.exists('done'):\n        time.sleep(0.5)\n"
        "    dist.barrier()",
    ),
    "works on after the other": Fault(
        "", 1, f"spin({QUIET})\nos._exit(0)", step="dist.barrier() if number < 2 else os._exit(0)"
    ),
    "lacks the private interfaces": Fault(
        "",
        1,
        f"spin({QUIET})",
        setup="torch._C._distributed_c10d._dump_fr_trace_json = lambda *_: b'[]'\n"
        "del dist.ProcessGroup._get_sequence_number_for_group",
    ),
}
