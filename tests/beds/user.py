"""An ordinary user who exists only inside a bed."""

import os
import shlex
import stat
import subprocess
from pathlib import Path


class User:
    """`visible` are folders that she may read, even where they lie in one that is closed to her, as root's home is."""

    name = "ada"
    id = 4711

    def __init__(self, bed, visible):
        self.home = bed.folder / "home"
        self.home.mkdir()
        self.prefix = ["setpriv", f"--reuid={self.id}", f"--regid={self.id}", "--clear-groups"]
        self._visible = sorted({Path(folder).resolve() for folder in visible})
        rows = {"passwd": f"*:{self.id}:{self.id}::{self.home}:/bin/bash", "group": f"x:{self.id}:"}
        script = self._opening()
        for name, row in rows.items():
            copy = bed.write(name, f"{self.name}:{row}\n" + Path("/etc", name).read_text())
            script += f"mount --bind {copy} /etc/{name}\n"
        bed.folder.chmod(0o755)
        bed.run("sh", "-ec", script)
        bed.prepare_servers(script)

    def give(self, folder):
        """Hands her what the test, which is root, has written there."""
        subprocess.run(["chown", "-RPh", "--from=0", f"{self.id}:{self.id}", folder], capture_output=True)
        for parent in folder.parents:
            if any(parent.is_relative_to(top) for top in self._visible) and _is_closed(parent):
                parent.chmod(parent.stat().st_mode | stat.S_IXOTH)

    def _opening(self):
        """Shell lines that cover each closed folder with an open one, which holds only the visible ones."""
        closed = {each: next(filter(_is_closed, reversed(each.parents)), None) for each in self._visible}
        hidden = {f"/run/visible/{index}": shlex.quote(str(each)) for index, each in enumerate(closed) if closed[each]}
        lines = [f"mkdir -p {aside}; mount --bind {folder} {aside}" for aside, folder in hidden.items()]
        lines += [f"mount -t tmpfs -o mode=755 none {shlex.quote(os.fspath(top))}" for top in {*closed.values()} if top]
        lines += [f"mkdir -p {folder}; mount --bind {aside} {folder}" for aside, folder in hidden.items()]
        return "umask 022\n" + "".join(f"{line}\n" for line in lines)


def _is_closed(folder):
    return not folder.stat().st_mode & stat.S_IXOTH
