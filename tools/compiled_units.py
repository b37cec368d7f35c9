"""Prints what the compiler is given, for the linter, each name ended by a NUL. Arguments: BUILD_FOLDER SOURCE...

It fails when a source is in no unit, since the linter would never read that one.
"""

import json
import re
import sys
from pathlib import Path


def main() -> None:
    commands = json.loads(Path(sys.argv[1], "compile_commands.json").read_text())
    units = [Path(each["file"]) for each in commands if not Path(each["file"]).name.startswith("embedded_")]
    unread = {Path(source).resolve() for source in sys.argv[2:]} - {unit.resolve() for unit in units}
    for unit in units:
        unread -= {Path(name).resolve() for name in re.findall(r'#include "(.*\.cpp)"', unit.read_text())}
        print(unit, end="\0")
    if unread:
        sys.exit(f"no CMake target has {', '.join(sorted(map(str, unread)))}")


if __name__ == "__main__":
    main()
