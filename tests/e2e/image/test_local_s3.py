"""A local run whose inputs or code are in S3."""

import io
import json
import tarfile

import pytest

SHOW = """
import json, os, pathlib
top = pathlib.Path(os.environ["SM_CHANNEL_TRAINING"])
print(json.dumps({str(path.relative_to(top)): path.read_text() for path in top.rglob("*") if path.is_file()}))
"""


@pytest.fixture(autouse=True)
def project(sortie, aws):
    sortie.enter(aws)
    sortie.write("show.py", SHOW)
    sortie.job({"entry_point": "show.py", "inputs": "s3://data/set"})
    for key in ("set/a", "set/deep/é b", "set/empty/", "set-2/c", "part-1", "part-2"):
        aws.s3.put(f"s3://data/{key}", key)


def seen(sortie, *overrides):
    out = sortie("run", "job.yaml", *overrides, check=True).out
    return json.loads(out[out.index("{") : out.rindex("}") + 1])


@pytest.mark.parametrize(
    ("uri", "files"),
    [
        ("set", {"a": "set/a", "deep/é b": "set/deep/é b"}),
        ("set-2/", {"c": "set-2/c"}),
        ("set/a", {"a": "set/a"}),
        ("part-", {"part-1": "part-1", "part-2": "part-2"}),
    ],
)
def test_a_channel_is_a_folder_an_object_or_the_start_of_keys(sortie, uri, files):
    assert seen(sortie, f"inputs=s3://data/{uri}") == files


def test_only_what_has_changed_is_downloaded_again(sortie, aws):
    seen(sortie)
    aws.s3.put("s3://data/set/a", "set/A")

    assert seen(sortie) == {"a": "set/A", "deep/é b": "set/deep/é b"}
    assert aws.count("GetObject") == 3


def test_a_job_that_writes_to_its_input_does_not_spoil_the_next(sortie):
    sortie.write("spoil.sh", 'cd "$SM_CHANNEL_TRAINING" && chmod u+w a && printf wrong >a')
    sortie("run", "job.yaml", "entry_point=spoil.sh", check=True)

    assert seen(sortie)["a"] == "set/a"


def test_a_key_that_leads_out_of_the_channel_is_left_out(sortie, aws):
    aws.s3.put("s3://data/set-2/../../astray", "")

    assert seen(sortie, "inputs=s3://data/set-2") == {"c": "set-2/c"}
    assert not list(sortie.home.rglob("astray"))


def test_code_comes_from_an_archive_even_with_no_region_set(sortie, aws):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        tar.add(sortie.project / "show.py", "main.py")
    aws.s3.put("s3://code/sourcedir.tar.gz", archive.getvalue())
    sortie.env.update(AWS_REGION=None, AWS_DEFAULT_REGION=None)

    assert "a" in seen(sortie, "source_dir=s3://code/sourcedir.tar.gz", "entry_point=main.py")


def test_containers_see_the_download(sortie, docker):
    sortie.env.update(docker.env)

    assert "deep/é b" in seen(sortie, "local.container=true", f"image_uri={docker.base_image}")


@pytest.mark.parametrize("command", [("run",), ("check", "--online")])
def test_an_input_that_is_not_there_is_the_users_mistake(sortie, command):
    findings = sortie.json(*command, "job.yaml", "inputs=s3://data/nothing", status=2)["findings"]

    assert [(finding["code"], finding["key"]) for finding in findings] == [("input.missing", "inputs")]
    assert sortie.json("list") == []


def test_a_plan_and_a_run_without_s3_load_no_aws_library(sortie, aws):
    def loads_aws(*args):
        return "libaws" in sortie(*args, env={"LD_DEBUG": "files"}, check=True).err

    sortie.write("data/a", "")

    assert not loads_aws("plan", "job.yaml")
    assert not loads_aws("run", "job.yaml", "inputs=data")
    assert aws.calls == []
    assert loads_aws("run", "job.yaml")
