"""One JSON request on standard input, and one JSON answer on standard output.

The request has `files` (each packed Python file's path in the code, and where it lies here; null if it cannot be
read), `roots` (the folders of the code that are on `sys.path`), and `script` (a path) or `module` (a dotted name).
`reading.hpp` describes the answer.
"""

from __future__ import annotations

import gc
import json
import sys
from contextlib import suppress

from .modules import Modules
from .style import style_of
from .walker import Walker


def main() -> None:
    request = json.loads(sys.stdin.buffer.read())
    sys.setrecursionlimit(3000)
    gc.disable()  # The trees stay to the end, and searching them for garbage takes most of the time.
    modules = Modules(request["files"], request["roots"])
    walker = Walker(modules)
    # What was found up to there still holds.
    with suppress(RecursionError):
        walker.start(request["script"], request["module"])
    answer = {
        "python": "{}.{}".format(*sys.version_info),
        "faults": [
            {**source.fault._asdict(), "file": source.path, "is_reached": source.is_reached}
            for source in modules.sources.values()
            if source.fault
        ],
        "parsers": walker.parses,
        "parses_once": walker.parse_calls == 1,
        "style": style_of(modules, has_own_parser=any(not each["leaves_rest"] for each in walker.parses)),
        "read": list(modules.sources),
    }
    json.dump(answer, sys.stdout)
