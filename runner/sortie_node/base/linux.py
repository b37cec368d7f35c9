"""The runner's Linux-only calls. A port to another system replaces this file."""

from __future__ import annotations

import fcntl
import os
import signal
import socket
import struct
from contextlib import suppress

PR_SET_CHILD_SUBREAPER = 36
RTM_NEWROUTE, RTM_GETROUTE, NLM_F_REQUEST, RTA_DST, RTA_OIF = 24, 26, 1, 1, 4
AMD_TOPOLOGY = "/sys/class/kfd/kfd/topology/nodes"


def adopt_orphans() -> None:
    """From now on, a descendant whose parent dies becomes a child of this process."""
    with suppress(ImportError, OSError, AttributeError):  # a Python built without libffi
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def all_processes() -> list[tuple[int, int, int]]:
    """The id, parent and process group of each process."""
    found = []
    for pid in map(int, filter(str.isdecimal, os.listdir("/proc"))):
        with suppress(ValueError):  # It has just ended.
            _state, parent, group = _proc_file(pid, "stat").rpartition(b")")[2].split()[:3]
            found.append((pid, int(parent), int(group)))
    return found


def process_exists(pid: int) -> bool:
    return os.path.exists(f"/proc/{pid}")


def has_variable(pid: int, name: str) -> bool:
    return f"\0{name}=".encode() in b"\0" + _proc_file(pid, "environ")


def handles_signal(pid: int, number: int) -> bool:
    """True when the process catches the signal, or blocks it to wait for it. Source: proc_pid_status(5)."""
    lines = _proc_file(pid, "status").splitlines()
    masks = [int(line.split()[1], 16) for line in lines if line.startswith((b"SigCgt", b"SigBlk"))]
    return any(mask & 1 << (number - 1) for mask in masks)


def _proc_file(pid: int, name: str) -> bytes:
    try:
        with open(f"/proc/{pid}/{name}", "rb") as file:
            return file.read()
    except OSError:
        return b""


def wait_for_signal(numbers: tuple[int, ...]) -> tuple[int, int]:
    """Returns one of these blocked signals, and the id of the process that sent it."""
    received = signal.sigwaitinfo(numbers)
    return received.si_signo, received.si_pid


def kill_own_group_on_close(pipe: int) -> None:
    """Asks the kernel to send SIGKILL to the group that this process leads when the pipe's writing end closes."""
    fcntl.fcntl(pipe, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(pipe, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)


def usable_cpus() -> int:
    return len(os.sched_getaffinity(0))


def amd_gpus() -> int:
    """Those whose device is here. A container sees all of the machine's in the topology, and the CPUs too."""
    count = 0
    for node in os.listdir(AMD_TOPOLOGY) if os.path.isdir(AMD_TOPOLOGY) else []:
        with suppress(OSError, KeyError, ValueError), open(f"{AMD_TOPOLOGY}/{node}/properties") as file:
            facts = dict(line.split() for line in file)
            count += facts["simd_count"] != "0" and os.access(f"/dev/dri/renderD{facts['drm_render_minor']}", os.R_OK)
    return count


def interface_towards(address: str) -> str | None:
    """Asks the kernel's routing, as `ip route get` does. Source: rtnetlink(7)."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with suppress(OSError), socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        packed = socket.inet_pton(family, address)
        route = struct.pack("BB10xHH", family, 8 * len(packed), 4 + len(packed), RTA_DST) + packed
        kernel.send(struct.pack("IHH8x", 16 + len(route), RTM_GETROUTE, NLM_F_REQUEST) + route)
        reply = kernel.recv(4096)
        attributes = reply[28:] if struct.unpack_from("4xH", reply)[0] == RTM_NEWROUTE else b""
        while len(attributes) >= 8:
            size, kind, value = struct.unpack_from("HHI", attributes)
            if kind == RTA_OIF:
                return socket.if_indextoname(value)
            attributes = attributes[(size + 3) // 4 * 4 :]
    return None


def socket_address(name: str) -> str:
    """A Unix socket in the abstract namespace, where no path can be too long. It has no file permissions."""
    return "\0" + name


def peer_user(connection: socket.socket) -> int:
    """The user id at the other end of a Unix socket."""
    return int(struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1])


def keep_alive(connection: socket.socket) -> socket.socket:
    """Makes an idle TCP connection fail three minutes after the other machine has died."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option, value in ((socket.TCP_KEEPIDLE, 60), (socket.TCP_KEEPINTVL, 10), (socket.TCP_KEEPCNT, 12)):
        connection.setsockopt(socket.IPPROTO_TCP, option, value)
    return connection
