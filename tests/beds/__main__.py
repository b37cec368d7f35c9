"""`./dev bed NAME [COMMAND...]`: starts a bed, and runs a command or a shell with it."""

import os
import signal
import subprocess
import sys

import pytest

from beds.fixtures import BEDS


def main(name=None, *command):
    if name not in BEDS:
        print(f"usage: ./dev bed NAME [COMMAND...]\nNAME is one of: {', '.join(BEDS)}", file=sys.stderr)
        return 2
    with BEDS[name]() as bed:
        path = ":".join([*map(str, getattr(bed, "path", ())), os.environ["PATH"]])
        # The user's own AWS settings could send a client past the stand-in.
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("AWS_")}
        inherited.pop("PYTHONPATH", None)
        inside = [*getattr(bed, "prefix", ()), "env", f"--chdir={os.getcwd()}"]
        if hasattr(bed, "user"):
            inherited["HOME"] = str(bed.user.home)
        if not command:
            print(f"The {name} bed is up. Leave this shell to end it.", file=sys.stderr)
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the command.
        status = subprocess.call([*inside, *(command or ["bash"])], env=inherited | bed.env | {"PATH": path})
        return status if status >= 0 else 128 - status


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except (pytest.skip.Exception, pytest.fail.Exception) as missing:
        sys.exit(f"dev: this bed {missing}")
