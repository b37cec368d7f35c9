"""How ./dev gets a package manager on a machine that has none."""

import hashlib
import shutil
import subprocess

import pytest
from support.engines import ROOT

MANAGER = '#!/bin/sh\nwhile [ "$1" != --prefix ]; do shift; done\nmkdir -p "$2"\n'
TOOLS = ["bash", "chmod", "cp", "cat", "cut", "dirname", "flock", "grep", "mkdir", "mv", "rm", "sha256sum", "touch"]


@pytest.fixture
def create_environment(tmp_path):
    """Runs ./dev with a `curl` that hands out a stand-in for micromamba, and the given checksum."""
    programs = tmp_path / "bin"
    programs.mkdir()
    for name in TOOLS:
        (programs / name).symlink_to(shutil.which(name))
    (tmp_path / "manager").write_text(MANAGER)

    def create(checksum):
        curl = programs / "curl"
        curl.write_text(f'#!/bin/sh\ncase $2 in *.sha256) echo {checksum} ;; *) cp "{tmp_path}/manager" "$4" ;; esac\n')
        curl.chmod(0o755)
        variables = {"PATH": str(programs), "SORTIE_DEV_HOME": str(tmp_path / "tools")}
        return subprocess.run([ROOT / "dev", "env", "torch"], env=variables, capture_output=True, text=True)

    return create


def test_a_download_that_matches_its_checksum_creates_the_environment(create_environment, tmp_path):
    done = create_environment(hashlib.sha256(MANAGER.encode()).hexdigest())

    assert done.returncode == 0, done.stderr
    assert [str(path.parent) for path in tmp_path.glob("tools/envs/*/.complete")] == [done.stdout.strip()]


def test_a_download_that_does_not_is_neither_run_nor_kept(create_environment, tmp_path):
    done = create_environment("0" * 64)

    assert (done.returncode, "checksum" in done.stderr) == (1, True)
    assert not list(tmp_path.glob("tools/bin/*"))
    assert not list(tmp_path.glob("tools/envs/*/"))
