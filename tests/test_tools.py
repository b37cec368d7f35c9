"""The scripts that decide whether CI passes."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from support.engines import ROOT

CONFIG = "{Checks: '-*,modernize-use-nullptr', WarningsAsErrors: '*', HeaderFilterRegex: '.*'}"
FILES = {
    ".clang-tidy": CONFIG,
    "unit.cxx": '#include "part.cpp"\n',
    "part.cpp": '#include "part.hpp"\n#ifdef BAD\nint* bad = 0;\n#endif\ntypedef int Number;\n',
    "part.hpp": "namespace other { int thing; }\n",
}


@pytest.fixture
def tidy(tmp_path):
    """Lints a clone of a tiny project. Returns the exit status and the output."""

    def run(changes=None, clone="first", flags=""):
        top = tmp_path / clone
        top.mkdir(exist_ok=True)
        files = FILES | (changes or {})
        for name, text in files.items():
            (top / name).write_text(text)
        unit = top / "unit.cxx"
        command = {"directory": str(top), "file": str(unit), "command": f"{os.environ['CXX']} {flags} -c {unit}"}
        (top / "compile_commands.json").write_text(json.dumps([command]))
        sources = [name for name in files if name.endswith(".cpp")]
        words = [sys.executable, ROOT / "tools/tidy.py", "--build=.", f"--cache={tmp_path / 'cache'}", *sources]
        done = subprocess.run(words, cwd=top, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    return run


def test_a_unit_that_passed_in_one_clone_is_not_read_in_another(tidy):
    assert tidy() == (0, "clang-tidy read 1 of 1 units\n")
    assert tidy(clone="second") == (0, "clang-tidy read 0 of 1 units\n")


@pytest.mark.parametrize(
    ("changes", "flags", "complaint"),
    [
        ({"part.hpp": "int* bad = 0;\n"}, "", "use nullptr"),
        ({}, "-DBAD", "use nullptr"),
        ({".clang-tidy": CONFIG.replace("use-nullptr", "use-using")}, "", "instead of 'typedef'"),
        ({"part.hpp": '#include "missing.hpp"\n'}, "", "'missing.hpp' file not found"),
        ({"stray.cpp": ""}, "", "stray.cpp: no CMake target has it"),
        ({"part.cpp": FILES["part.cpp"] + "using other::thing;  // thing\n"}, "", "`thing` is not used"),
        ({"part.cpp": FILES["part.cpp"] + "namespace brief = other;\n"}, "", "`brief` is not used"),
    ],
    ids=["header", "flags", "config", "missing header", "source in no unit", "using", "alias"],
)
def test_a_fault_after_a_pass_is_found_each_time(tidy, changes, flags, complaint):
    assert tidy()[0] == 0

    for _ in range(2):
        status, output = tidy(changes, flags=flags)
        assert (status, complaint in output) == (1, True), output


@pytest.mark.parametrize(
    ("linter", "status", "last_line"),
    [("true", 0, "2 passed, 0 failed, 1 skipped"), ("false", 1, "2 passed, 1 failed, 1 skipped")],
)
def test_ci_goes_on_after_a_failed_step_and_counts_all_suites(tmp_path, linter, status, last_line):
    shutil.copytree(ROOT / "tools", tmp_path / "tools")
    shutil.copytree(ROOT / ".ci", tmp_path / ".ci")
    (tmp_path / ".ci/install").write_text("#!/bin/sh\n")
    (tmp_path / "dev").write_text(f"""#!/bin/sh
case $1 in
  exec) shift; exec "$@" ;;
  lint) {linter} ;;
  test)
    echo '<testsuite><testcase/></testsuite>' >"$SORTIE_REPORTS/ctest.xml"
    echo '<testsuite><testcase/><testcase><skipped/></testcase></testsuite>' >"$SORTIE_REPORTS/pytest.xml" ;;
esac
""")
    (tmp_path / "dev").chmod(0o755)

    done = subprocess.run(["bash", ".ci/run"], cwd=tmp_path, capture_output=True, text=True)

    assert (done.returncode, done.stdout.splitlines()[-1]) == (status, last_line), done.stdout + done.stderr
