"""S3 against MinIO, which checks signatures, and against the scripted server for faults."""

import random
import signal

import pytest

LARGE = random.Random(1).randbytes(17 << 20)


def stored(minio, uri):
    bucket, _, key = uri.removeprefix("s3://").partition("/")
    return minio.client().get_object(Bucket=bucket, Key=key)


@pytest.mark.parametrize("key", ["a b+c/é=%.txt", "q?x=1&y#z", "<&>'\"", "tilde~*(!)", "%2F/😀"])
def test_an_awkward_key_survives_every_call(probe, minio, bucket, key):
    s3, uri = probe(minio), f"{bucket}/{key}"

    s3("put", uri=uri, text="hello", metadata={"old": "1"})
    s3("copy", uri=uri, to=f"{uri}.copy", metadata={"new": "2"})

    assert stored(minio, f"{uri}.copy")["Body"].read() == b"hello"
    assert s3("metadata", uri=f"{uri}.copy") == {"new": "2"}
    assert s3("list", uri=uri) == [key, f"{key}.copy"]
    assert s3("read", uri=uri) == "hello"
    s3("remove", uri=uri)
    assert s3.fails("read", uri=uri)["name"] == "NoSuchKey"


@pytest.mark.parametrize(("size", "parts"), [(0, 0), (8 << 20, 0), (16 << 20, 2), (17 << 20, 3)])
def test_an_upload_goes_in_parts_only_when_it_is_large(probe, minio, bucket, sortie, size, parts):
    probe(minio)("upload", uri=f"{bucket}/data", path=sortie.write("data", LARGE[:size]), metadata={"a": "b"})

    found = stored(minio, f"{bucket}/data")
    assert found["Body"].read() == LARGE[:size]
    assert found["Metadata"] == {"a": "b"}
    assert int(found["ETag"].strip('"').partition("-")[2] or 0) == parts


def test_a_wrong_secret_is_not_mistaken_for_a_missing_right(probe, minio, bucket):
    assert probe(minio, AWS_SECRET_ACCESS_KEY="wrong").fails("list", uri=bucket)["code"] == "aws.bad-keys"


def test_a_conditional_put_leaves_an_object_alone(probe, minio, bucket):
    s3 = probe(minio)
    s3("put", uri=f"{bucket}/k", text="first", only_if_absent=True)

    assert s3.fails("put", uri=f"{bucket}/k", text="second", only_if_absent=True)["status"] == 412


def test_a_bucket_in_another_region_is_found(probe, minio, bucket):
    probe(minio, AWS_REGION="eu-west-1")("put", uri=f"{bucket}/k", text="hello")

    assert stored(minio, f"{bucket}/k")["Body"].read() == b"hello"


def test_a_list_follows_its_pages(probe, aws):
    aws.s3.page_size = 2
    for name in "abcde":
        aws.s3.put(f"s3://data/{name}", "")

    assert probe(aws)("list", uri="s3://data/") == list("abcde")


@pytest.mark.parametrize("operation", ["UploadPart", "CompleteMultipartUpload"])
def test_an_upload_survives_a_lost_reply(probe, aws, sortie, operation):
    aws.s3.add_bucket("data")
    aws.drop_reply(operation)

    probe(aws)("upload", uri="s3://data/k", path=sortie.write("data", LARGE), kms_key="alias/mine")

    assert aws.s3.get("s3://data/k") == LARGE
    assert aws.s3.buckets["data"].objects["k"].headers["x-amz-server-side-encryption-aws-kms-key-id"] == "alias/mine"


def test_ctrl_c_ends_an_upload_and_leaves_no_parts(probe, aws, sortie):
    aws.s3.add_bucket("data")
    s3 = probe(aws)
    aws.before("UploadPart", lambda _: s3.process.send_signal(signal.SIGINT))
    aws.hang("UploadPart")

    assert s3.fails("upload", uri="s3://data/k", path=sortie.write("data", LARGE))["code"] == "interrupted"
    assert (aws.s3.uploads, aws.s3.under()) == ({}, {})
