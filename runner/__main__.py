"""Any Python can read this file, so that one too old for the others says so."""

import sys

OLDEST = (3, 8)
TOO_OLD = (
    "{} is Python {}, and Sortie needs {}.{} or later on the node. "
    "Name a newer one with the job's `python`, or put one on PATH with `setup`.\n"
)

if sys.version_info < OLDEST:
    import json
    import os

    reason = TOO_OLD.format(sys.executable, sys.version.split()[0], *OLDEST)
    sys.stderr.write("sortie: " + reason)
    with open(sys.argv[-1]) as spec:
        output = json.load(spec)["folders"]["output"]
    if os.access(output, os.W_OK):  # SageMaker shows this file, where the other engines show the log's end.
        with open(os.path.join(output, "failure"), "w") as failure:
            failure.write(reason)
    sys.exit(3)
else:
    from sortie_node.main import main

    main()
