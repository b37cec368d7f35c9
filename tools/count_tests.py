"""Prints CI's closing line, for all suites together. Each argument is the folder of one step (.ci/steps).

A folder holds the step's JUnit reports, and the file `failed` if the step did. A step that failed without a failing
test, such as the linters, counts as one failure.
"""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    marks = {child.tag for child in case}
    return "failed" if marks & {"failure", "error"} else "skipped" if "skipped" in marks else "passed"


def main() -> None:
    total: Counter[str] = Counter()
    for step in map(Path, sys.argv[1:]):
        cases = [case for report in step.glob("*.xml") for case in ElementTree.parse(report).iter("testcase")]
        total += Counter(map(outcome, cases)) | Counter(failed=int((step / "failed").exists()))
    print(", ".join(f"{total[name]} {name}" for name in ("passed", "failed", "skipped")))


if __name__ == "__main__":
    main()
