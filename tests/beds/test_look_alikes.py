import pytest
from botocore.exceptions import ClientError

from beds.aws.clients import aws_client


def test_minio_stores_objects_and_checks_signatures(minio):
    s3 = minio.client()
    s3.create_bucket(Bucket="smoke")
    s3.put_object(Bucket="smoke", Key="a b", Body=b"stored")

    assert s3.get_object(Bucket="smoke", Key="a b")["Body"].read() == b"stored"
    with pytest.raises(ClientError, match="SignatureDoesNotMatch"):
        aws_client("s3", minio.url, secret_key="wrong").list_buckets()


def test_moto_answers_for_its_account(moto):
    assert moto.client("sts").get_caller_identity()["Account"] == "123456789012"
