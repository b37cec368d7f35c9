"""Each install works away from the checkout, and the packages also without the build environment."""

import json
import subprocess
import zipfile
from contextlib import contextmanager

import pytest
from support.engines import ROOT, environment, environment_folder
from support.sortie import PROGRAM
from support.tls import loopback_tls
from support.training_jobs import job_file, submit

SUMS = """
import os, pathlib, torch, torch.distributed as group
group.init_process_group("gloo")
total = torch.tensor(group.get_rank() + 1)
group.all_reduce(total)
print("sum", total.item(), flush=True)
pathlib.Path(os.environ["SM_MODEL_DIR"], "sum").write_text(str(total.item()))
group.barrier()
os._exit(0)  # A normal exit now and then aborts in gloo's threads.
"""

every_way = pytest.mark.parametrize("way", ["wheel", "conda", "git"])


@contextmanager
def running(sortie, program):
    """Within it, `sortie(...)` runs another program in the same surroundings."""
    usual, sortie.program = sortie.program, program
    try:
        yield sortie
    finally:
        sortie.program = usual


def test_the_checkout_and_the_build_environment_are_out_of_reach(sortie, use):
    use("wheel")

    with running(sortie, "find") as find:
        assert find(ROOT, environment_folder("build"), "-mindepth", 1, check=True).out == ""


@every_way
def test_two_nodes_run_pytorch_together(sortie, use, way):
    use(way)
    sortie.add_to_path(environment("torch") / "bin")
    sortie.write("train.py", SUMS)
    job = sortie.job({"entry_point": "train.py", "distribution": "torchrun", "instance_count": 2})

    log = sortie("run", job, check=True).out
    sortie("fetch", "last", "results", check=True)

    assert {"[0 algo-1] sum 3", "[1 algo-2] sum 3"} <= set(log.splitlines())
    assert (sortie.project / "results/model/sum").read_text() == "3"


@every_way
def test_it_submits_and_fetches_an_archive_over_tls(sortie, use, aws, tmp_path, way):
    use(way)
    context, certificate = loopback_tls(tmp_path)
    aws.serve_tls(context)
    sortie.enter(aws)
    sortie.env["AWS_CA_BUNDLE"] = certificate
    submit(sortie)
    aws.sagemaker.job.save(model={"model.pt": "weights"})
    aws.sagemaker.job.enter("Completed")

    distrusting = sortie("fetch", "last", "results", env={"AWS_CA_BUNDLE": None})
    sortie("fetch", "last", "results", check=True)

    assert (distrusting.status, "AWS_CA_BUNDLE" in distrusting.err) == (3, True), distrusting
    assert "error adding trust anchors" not in distrusting.err, "the system's own authorities should have been read"
    assert (sortie.project / "results/model/model.pt").read_text() == "weights"


@every_way
def test_python_finds_its_own_program_and_all_have_one_version(sortie, use, way):
    prefix = use(way)
    script = """
import importlib.metadata, importlib.resources, json, sortie, sortie.pytorch
state = sortie.run({"command": ["true"]}).state
typed = (importlib.resources.files("sortie") / "py.typed").is_file()
print(json.dumps([state, typed, sortie.__version__, importlib.metadata.version("sortie")]))
"""
    version = subprocess.check_output([PROGRAM, "--version"], text=True).split()[1]

    with running(sortie, prefix / "bin/python") as python:
        printed = python("-c", script, check=True).out

    assert json.loads(printed.splitlines()[-1]) == ["succeeded", True, version, version]


@every_way
def test_the_command_is_the_program_itself_with_its_manual_and_completion(sortie, use, way):
    prefix = use(way)
    scripts = {
        "bash": "bash-completion/completions/sortie",
        "zsh": "zsh/site-functions/_sortie",
        "fish": "fish/vendor_completions.d/sortie.fish",
    }

    assert (prefix / "bin/sortie").read_bytes().startswith(b"\x7fELF")
    for shell, path in scripts.items():
        assert (prefix / "share" / path).read_text() == sortie("completion", shell).out
    with running(sortie, "man") as man:
        assert "launches PyTorch training" in man("sortie", env={"PATH": f"{prefix}/bin:/usr/bin:/bin"}).out


@pytest.mark.parametrize("way", ["wheel", "conda"])
def test_nothing_but_glibc_is_loaded_from_the_machine(sortie, use, aws, way):
    """This machine may happen to have a library that the package lacks, and a user's LD_LIBRARY_PATH a wrong one."""
    prefix = use(way)
    sortie.enter(aws)
    job = job_file(sortie, metric_definitions=[{"Name": "loss", "Regex": "loss=(.*)"}])
    traced = ["LD_DEBUG=libs", "LD_LIBRARY_PATH=/usr/lib/x86_64-linux-gnu", sortie.program]

    with running(sortie, "env") as env:
        trace = env(*traced, "run", job, "--detach", check=True).err
        aws.sagemaker.job.save(model={"model.pt": "weights"})
        aws.sagemaker.job.enter("Completed")
        trace += env(*traced, "fetch", "last", "results", check=True).err

    loaded = [line.partition("calling init: ")[2] for line in trace.splitlines() if "calling init: " in line]
    glibc = subprocess.check_output(["dpkg", "--listfiles", "libc6"], text=True).split()
    own = {path.rpartition("/")[2] for path in loaded if path.startswith(str(prefix))}
    assert {"aws.so", "libarchive.so.13", "libisal.so.2", "libpcre2-8.so.0", "libstdc++.so.6"} <= own
    optional = {"libnuma.so", "libnuma.so.1", "libnuma.so.2"}  # aws-c-common opens it if it is there.
    assert {path.rpartition("/")[2] for path in loaded} - own - optional <= {path.rpartition("/")[2] for path in glibc}


def test_a_user_install_finds_its_program_without_path(sortie, wheel_file):
    sortie.env["PATH"] = "/usr/bin:/bin"

    with running(sortie, environment("python39") / "bin/python") as python:
        python("-m", "pip", "install", "--user", "--no-index", wheel_file, check=True)
        found = python("-c", "import sortie._program as program; print(program.find())", check=True).out

    assert found.strip() == f"{sortie.env['HOME']}/.local/bin/sortie"


def test_the_wheel_has_a_licence_for_all_that_it_bundles(wheel_file):
    with zipfile.ZipFile(wheel_file) as wheel:
        names = wheel.namelist()
        listing = wheel.read(next(name for name in names if name.endswith("licenses/bundled/README"))).decode()
    licences = {line.split()[0]: line.partition(": ")[2] for line in listing.splitlines()[2:]}

    assert {"aws-sdk-cpp", "libarchive", "libstdcxx", "openssl", "cli11", "pugixml", "simdutf", "yaml"} <= set(licences)
    assert set(licences) == {name.split("/")[3] for name in names if "/bundled/" in name} - {"README"}
    assert [text for text in licences.values() if text.startswith("GPL") and "exception" not in text] == []


def test_the_example_builds_against_the_conda_package(sortie, use, tmp_path):
    prefix = use("conda")
    build = tmp_path / "build"
    subprocess.run(["cmake", "-GNinja", ROOT / "examples/library", "-B", build, f"-Dsortie_ROOT={prefix}"], check=True)
    subprocess.run(["cmake", "--build", build], check=True)

    with running(sortie, build / "launch") as launch:
        assert launch(sortie.job({"command": ["echo", "hello"]}), "results", check=True).out == "hello\n"
