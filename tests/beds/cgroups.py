"""Cgroups for a server that writes at the root of each hierarchy, as slurmd does. They lie below the test's own."""

import os
from contextlib import suppress
from pathlib import Path

_ROOT = Path("/sys/fs/cgroup")
_CONTROLLERS = ("freezer", "cpuset", "memory", "devices", "cpuacct")
_PREFIX = "sortie-bed-"


class Cgroups:
    """A folder in each hierarchy of version 1. There are none on a machine that has only version 2."""

    def __init__(self):
        rows = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
        own = {names: _ROOT / names / path.lstrip("/") for _, names, path in rows}
        wanted = {names: folder for names, folder in own.items() if set(names.split(",")) & set(_CONTROLLERS)}
        self._folders = {names: folder / f"{_PREFIX}{os.getpid()}-{id(self)}" for names, folder in wanted.items()}
        for folder in self._folders.values():
            _remove_abandoned(folder.parent)
            folder.mkdir()
            for name in ("cpuset.cpus", "cpuset.mems"):
                if (folder / name).exists():
                    (folder / name).write_text((folder.parent / name).read_text())

    def __bool__(self):
        return bool(self._folders)

    def joining(self):
        """Shell lines that move the shell there. `unshare --cgroup --mount` follows."""
        return "".join(f"echo 0 >{folder}/cgroup.procs\n" for folder in self._folders.values())

    def mounting(self):
        """Shell lines that then show those folders as the roots."""
        lines = [f"mount -t tmpfs none {_ROOT}"] if self else []
        for names in self._folders:
            for name in names.split(","):
                lines.append(f"mkdir {_ROOT / name}; mount -t cgroup -o {names} none {_ROOT / name}")
        return "".join(f"{line}\n" for line in lines)

    def thaw(self):
        """A frozen process cannot be killed."""
        for state in self._folders["freezer"].rglob("freezer.state") if self else ():
            with suppress(OSError):
                state.write_text("THAWED")

    def remove(self):
        for folder in self._folders.values():
            _remove(folder)


def _remove(folder):
    for each, _, _ in os.walk(folder, topdown=False):
        with suppress(OSError):
            os.rmdir(each)


def _remove_abandoned(parent):
    """Those of a test process that was killed."""
    for folder in parent.glob(f"{_PREFIX}*"):
        if not Path("/proc", folder.name.removeprefix(_PREFIX).partition("-")[0]).exists():
            _remove(folder)
