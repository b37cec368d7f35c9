"""Unpacking the code, and the kinds of program that it may hold."""

import os
import tarfile
from pathlib import Path

import pytest
from support.engines import require


def link(target):
    return "", {"type": tarfile.SYMTYPE, "linkname": target}


def test_run_bits_and_inner_links_survive(job):
    job.files = {
        "bin/tool": ("#!/bin/sh\necho 1", {"mode": 0o755}),
        "tool": link("bin/tool"),
        "twin": ("", {"type": tarfile.LNKTYPE, "linkname": "bin/tool", "mode": 0o755}),
        "naïve data.txt": "2",
    }
    job.script("subprocess.run(['./tool']); subprocess.run(['./twin']); print(open('naïve data.txt').read())")

    assert job.run().printed == [1, 1, 2]
    assert (job.folder / "code/tool").is_symlink()
    assert not os.access(job.folder / "code/train.py", os.X_OK)


@pytest.mark.parametrize("way", ["parent", "absolute", "link"])
def test_an_archive_cannot_write_outside_the_code_folder(job, way):
    job.files = {
        "parent": {"../escaped": "x"},
        "absolute": {f"{job.folder}/escaped": "x"},
        "link": {"up": link(".."), "up/escaped": "x"},
    }[way]

    assert "outside the code folder" in job.run().failure
    assert not (job.folder / "escaped").exists()


def test_a_cut_archive_is_reported(job):
    job.files["noise"] = os.urandom(100_000)
    job.write()
    os.truncate(job.folder / "code.tar.gz", 50_000)

    assert "is not a whole .tar.gz" in job.run().failure


def test_nodes_that_share_the_code_folder_each_find_all_of_it(job):
    job.files = {f"data/{number}": "x" * 1000 for number in range(300)}
    job.script("print(sum(os.path.getsize('data/' + name) for name in os.listdir('data')))")

    assert [node.printed for node in job.start_all(4)] == [[300_000]] * 4


def test_a_requeued_job_keeps_its_code_folder_and_forgets_its_failure(job):
    job.files["state"] = "new"
    job.script("again = open('state').read() == 'used'; open('state', 'w').write('used'); sys.exit(not again)")
    assert job.run().code == 1

    node = job.run()

    assert node.result["outcome"] == "succeeded"
    assert not (node.folder / "output/failure").exists()


def test_the_bundle_replaces_what_the_folder_held(job):
    (job.folder / "code").mkdir()
    (job.folder / "code/train.py").write_text("print(0)")
    job.script("print(1)")

    assert job.run().printed == [1]


@pytest.mark.parametrize(
    ("container", "prefer", "printed"), [(True, True, "baked"), (True, False, "bundled"), (False, True, "bundled")]
)
def test_the_images_code_wins_only_in_a_container_without_source_dir(job, tmp_path, container, prefer, printed):
    (tmp_path / "baked").mkdir()
    (tmp_path / "baked/main.py").write_text("print('\"baked\"')")
    job.env.update(SAGEMAKER_SUBMIT_DIRECTORY=str(tmp_path / "baked"), SAGEMAKER_PROGRAM="main.py")
    job.spec.update(container=container, prefer_image_code=prefer)
    job.script("print('\"bundled\"')")

    assert job.run().printed == [printed]


def test_an_image_without_a_program_says_what_to_do(job):
    job.spec.update(start={"kind": "image"}, container=True, bundle=None)

    assert "does not set SAGEMAKER_PROGRAM" in job.run().failure


def test_a_script_beside_setup_py_runs_as_a_file_and_nothing_is_installed(job):
    job.files["setup.py"] = "raise SystemExit('installed')"
    job.script("print(json.dumps([sys.argv[0], __spec__]))")

    assert job.run().printed == [["train.py", None]]


def test_a_file_named_like_a_standard_module_does_not_disturb_the_runner(job):
    job.files = {"train.py": "print(1)", "socket.py": "raise SystemExit(9)", "json.py": "raise SystemExit(9)"}

    assert job.run().printed == [1]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("run.sh", 'printf %s "$1"'),
        ("run.sh", "#!/usr/bin/env python\r\nimport sys; print(sys.argv[1], end='')"),
        ("tools/train", '#!/bin/sh -e\nprintf %s "$1"'),
        ("binary", Path("/usr/bin/printf").read_bytes()),
    ],
    ids=["no first line", "another interpreter", "no extension", "binary"],
)
def test_other_entry_points_need_no_run_bit(job, name, content):
    job.files[name] = content
    job.spec.update(start={"kind": "script", "entry_point": name}, args=["it's $HOME; *"])

    assert job.run().stdout == b"it's $HOME; *"


@pytest.mark.parametrize("start", ["", "#!/bin/sh\r\n", "\ufeff#!/bin/sh\r\n"], ids=["bare", "first line", "BOM"])
def test_a_shell_script_saved_on_windows_runs(job, start):
    job.files = {"bin/run.sh": f'{start}set -e\r\ncd "${{0%/*}}"\r\n\r\ncat beside\r\n', "bin/beside": "kept\r\n"}
    job.spec.update(start={"kind": "script", "entry_point": "bin/run.sh"})

    assert job.run().stdout == b"kept\r\n"


def test_a_module_runs_with_its_arguments(job):
    job.script("print(json.dumps([__package__, sys.argv[1:]]))", name="lab/train.py")
    job.spec.update(start={"kind": "module", "module": "lab.train"}, args=["-m"])

    assert job.run().printed == [["lab", ["-m"]]]


def test_a_command_runs_once_on_each_node_with_the_nodes_facts(job):
    address = [{"node": "master_addr"}, ":", {"node": "master_port"}]
    job.spec.update(
        start={"kind": "command", "argv": ["echo", [{"node": "rank"}], address]},
        args=["last"],
        distribution={"kind": "torchrun", "processes_per_host": 2},
    )

    assert job.run(rank=1, of=2).stdout.decode() == f"1 127.0.0.1:{job.port} last\n"


def test_a_missing_command_makes_the_node_unready(job):
    job.spec["start"] = {"kind": "command", "argv": ["no-such-tool"]}

    result = job.run().result

    assert (result["outcome"], result["exit_code"]) == ("unready", 3)
    assert "cannot run no-such-tool" in result["reason"]


def test_a_missing_entry_point_is_named(job):
    assert "the entry point train.py is not in" in job.run().failure


def test_a_full_disk_makes_the_node_unready_and_is_named(job):
    require(os.geteuid() == 0, "root, to mount a small file system")
    code = job.folder / "code"
    code.mkdir()
    job.files["large"] = "x" * 1_000_000
    small_disk = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=64k none "$0" && exec "$@"', code]

    result = job.run(wrapper=small_disk).result

    assert result["outcome"] == "unready"
    assert f"no space is left in {code}\n" in result["reason"]
