"""Code, inputs and results on their way through S3."""

import io
import random
import tarfile

import pytest


def names_in(archive):
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        return {member.name for member in tar if member.isfile()}


@pytest.fixture
def code(sortie, aws):
    aws.s3.add_bucket("lab")
    return sortie.write("src/train.py", "print('hello')").parent


def test_the_default_bucket_is_made_once(probe, aws):
    for _ in range(2):
        probe(aws)("default_bucket")

    assert list(aws.s3.buckets) == [aws.default_bucket]
    assert aws.count("CreateBucket") == 1


def test_a_default_bucket_that_a_stranger_owns_is_refused(probe, aws):
    aws.s3.add_bucket(aws.default_bucket, owner="999999999999")

    assert probe(aws).fails("default_bucket")["code"] == "staging.bucket-not-ours"


def test_losing_the_race_for_the_default_bucket_to_oneself_is_fine(probe, aws):
    aws.fail("CreateBucket", "OperationAborted", status=409, times=1)
    aws.before("CreateBucket", lambda _: aws.s3.add_bucket(aws.default_bucket))

    probe(aws)("default_bucket")

    assert [call.error for call in aws.calls_to("CreateBucket")] == ["OperationAborted", "BucketAlreadyOwnedByYou"]


def test_unchanged_code_is_copied_and_changed_code_is_uploaded(probe, minio, bucket, code):
    s3 = probe(minio)

    assert [s3("put_bundle", path=code, uri=f"{bucket}/{job}/code.tar.gz") for job in "abb"] == [
        "uploaded",
        "copied",
        "already_there",
    ]
    (code / "more.py").touch()
    assert s3("put_bundle", path=code, uri=f"{bucket}/b/code.tar.gz") == "uploaded"


def test_code_that_was_overwritten_is_not_copied(probe, aws, code):
    s3 = probe(aws)
    s3("put_bundle", path=code, uri="s3://lab/a")
    aws.s3.put("s3://lab/a", "something else")

    assert s3("put_bundle", path=code, uri="s3://lab/b") == "uploaded"
    assert names_in(aws.s3.get("s3://lab/b")) == {"train.py"}


def test_launches_at_the_same_moment_share_one_upload(probe, aws, code):
    launches = [probe(aws) for _ in range(6)]
    for number, launch in enumerate(launches):
        launch.send("put_bundle", path=code, uri=f"s3://lab/{number}")

    assert sorted(launch.receive()["result"] for launch in launches) == ["copied"] * 5 + ["uploaded"]


@pytest.mark.parametrize("denied", ["[!P]*", "CopyObject"])
def test_the_right_to_put_is_enough(probe, aws, code, denied):
    aws.deny(denied)
    s3 = probe(aws)

    for job in "ab":
        s3("put_bundle", path=code, uri=f"s3://lab/{job}/code.tar.gz")
    s3("put_beside", uri="s3://lab/b/code.tar.gz", text="{}")

    assert list(aws.s3.under()) == ["s3://lab/a/code.tar.gz", "s3://lab/b/code.tar.gz", "s3://lab/b/node.json"]
    assert aws.count("ListBuckets") + aws.count("CreateBucket") == 0


def test_an_input_goes_up_once_with_its_links_followed(probe, aws, sortie):
    aws.s3.add_bucket("lab")
    large = random.Random(1).randbytes(9 << 20)
    data = sortie.write("data/large", large).parent
    sortie.write("data/v1/é 1.txt", "one")
    sortie.write("data/v10", "")
    (data / "latest").symlink_to("v1")
    s3 = probe(aws)

    prefix = s3("put_input", path=data, uri="s3://lab/me")
    del aws.s3.buckets["lab"].objects[f"{prefix}v10".removeprefix("s3://lab/")]
    aws.calls.clear()
    s3("put_input", path=data, uri="s3://lab/me")

    expected = {"large": large, "latest/é 1.txt": b"one", "v1/é 1.txt": b"one", "v10": b""}
    assert aws.s3.under() == {prefix + name: content for name, content in expected.items()}
    assert [call.operation for call in aws.calls] == ["ListObjectsV2", "PutObject"]


def test_an_input_that_changes_after_its_scan_is_not_stored(probe, aws, sortie):
    aws.s3.add_bucket("lab")
    path = sortie.write("data.csv", "old")
    aws.before("ListObjectsV2", lambda _: path.write_text("new"))

    assert probe(aws).fails("put_input", path=path, uri="s3://lab")["code"] == "bundle.changed"
    assert aws.s3.under() == {}


def test_an_archive_is_fetched_unless_it_is_missing_or_cut_short(probe, aws, code, tmp_path):
    (code / "weights").write_bytes(random.Random(1).randbytes(1 << 20))
    s3 = probe(aws)
    s3("put_bundle", path=code, uri="s3://lab/model.tar.gz")
    aws.s3.put("s3://lab/cut.tar.gz", aws.s3.get("s3://lab/model.tar.gz")[:500_000])
    aws.s3.put("s3://lab/noise.tar.gz", (code / "weights").read_bytes() * 4)

    assert s3("fetch_archive", uri="s3://lab/model.tar.gz", path=tmp_path / "out")
    assert (tmp_path / "out/weights").read_bytes() == (code / "weights").read_bytes()
    assert not s3("fetch_archive", uri="s3://lab/absent.tar.gz", path=tmp_path / "none")
    for name in ("cut", "noise"):
        assert s3.fails("fetch_archive", uri=f"s3://lab/{name}.tar.gz", path=tmp_path / name)
    aws.deny("GetObject")
    assert s3.fails("fetch_archive", uri="s3://lab/model.tar.gz", path=tmp_path / "denied")["code"] == "aws.denied"


def test_a_fetched_prefix_stays_inside_its_folder(probe, aws, tmp_path):
    out, elsewhere = tmp_path / "out", tmp_path / "elsewhere"
    out.mkdir()
    elsewhere.mkdir()
    (out / "linked").symlink_to(elsewhere)
    for key in (
        "model/a/b",
        "model/folder/",
        "model/../elsewhere/x",
        f"model/{elsewhere}/y",
        "model/linked/z",
        "model2",
    ):
        aws.s3.put(f"s3://lab/{key}", "content")
    s3 = probe(aws)

    assert s3("fetch_prefix", uri="s3://lab/model", path=out)

    assert (out / "a/b").read_text() == "content"
    assert list(elsewhere.iterdir()) == []
    assert len(s3.said) == 3
    assert not s3("fetch_prefix", uri="s3://lab/absent", path=out)
