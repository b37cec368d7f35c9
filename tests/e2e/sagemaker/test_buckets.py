"""Uploads to buckets that have rules of their own."""

import os

import pytest
from support.training_jobs import found, job_file, submit

ENCRYPTION = "x-amz-server-side-encryption"


@pytest.fixture(autouse=True)
def _on_aws(sortie, aws):
    sortie.enter(aws)
    sortie.write("data/part", "one")


def headers_in(aws, name):
    return {stored.headers.get(name) for stored in aws.s3.buckets["lab"].objects.values()}


def launch_twice(sortie):
    """The second launch copies its code inside S3."""
    for _ in range(2):
        submit(sortie, output_path="s3://lab/runs", inputs="data", runner="sortie")


def test_a_buckets_default_key_is_used_when_the_job_names_none(sortie, aws):
    aws.s3.add_bucket("lab", default_key="alias/lab")

    launch_twice(sortie)

    assert headers_in(aws, f"{ENCRYPTION}-aws-kms-key-id") == {"alias/lab"}


@pytest.mark.parametrize("demanded", ["aws:kms", "AES256"])
def test_a_policy_that_demands_an_encryption_header_gets_it(sortie, aws, demanded):
    aws.s3.add_bucket("lab", demanded_encryption=demanded)

    launch_twice(sortie)

    assert headers_in(aws, ENCRYPTION) == {demanded}


def test_a_key_that_the_job_names_is_never_swapped_for_weaker_encryption(sortie, aws):
    aws.s3.add_bucket("lab", demanded_encryption="AES256")

    assert sortie("run", job_file(sortie, output_path="s3://lab/runs", output_kms_key="alias/mine")).status == 3
    assert aws.s3.under() == {}


def test_a_bucket_with_object_lock_takes_small_and_large_files(sortie, aws):
    aws.s3.add_bucket("lab", object_lock=True)
    sortie.write("data/large", os.urandom(17 << 20))

    submit(sortie, output_path="s3://lab/runs", inputs="data")

    assert aws.count("UploadPart") > 1
    assert [call.operation for call in aws.calls if call.error == "InvalidRequest"] == []


@pytest.mark.parametrize("may_list", [True, False])
def test_rights_below_the_default_buckets_prefix_are_enough(sortie, aws, may_list):
    aws.s3.add_bucket(aws.default_bucket, allowed_prefix="team/")
    if not may_list:
        aws.deny("ListObjectsV2")

    submit(sortie, default_bucket_prefix="team", inputs="data")

    assert {call.headers["x-amz-expected-bucket-owner"] for call in aws.calls_to("PutObject")} == {aws.account}


def test_a_prefix_does_not_open_another_accounts_default_bucket(sortie, aws):
    aws.s3.add_bucket(aws.default_bucket, owner="999999999999")

    answer = sortie.json("run", job_file(sortie, default_bucket_prefix="team"), status=3)

    assert found(answer, "error") == [("staging.bucket-not-ours", "")]
    assert aws.s3.under() == {}
