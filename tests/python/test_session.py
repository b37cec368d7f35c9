"""Sessions, the S3 helpers, and how a boto3 session's keys reach the program."""

import os
import re
from datetime import UTC, datetime, timedelta

import botocore.session
import pytest
from botocore.credentials import RefreshableCredentials
from sortie import InvalidJob, Session, get_execution_role, image_uris
from sortie.config import load_sagemaker_config
from sortie.exceptions import NotSupported
from sortie.pytorch import PyTorch
from sortie.s3 import S3Downloader, S3Uploader, s3_path_join
from sortie.utils import name_from_base, unique_name_from_base


class BotoSession:
    """The part of boto3's session that the package reads, over the real botocore."""

    def __init__(self, profile=None, region=None):
        self.core = botocore.session.Session(profile=profile)
        self.profile_name = profile or "default"
        self.region_name = region or self.core.get_config_variable("region")
        self.available_profiles = self.core.available_profiles
        self.get_credentials = self.core.get_credentials


def keys_used(cloud):
    return list(dict.fromkeys(call.access_key for call in cloud.calls))


def stored_text(project):
    return b"".join(path.read_bytes() for path in project.project.parent.rglob("*") if path.is_file())


def test_a_sessions_keys_and_region_win_and_are_stored_nowhere(project, cloud, usual):
    boto = BotoSession(region="eu-west-1")
    boto.core.set_credentials("sessionkey", "session-secret")

    PyTorch(**usual, sagemaker_session=Session(boto)).fit(wait=False)

    assert keys_used(cloud) == ["sessionkey"]
    assert cloud.sagemaker.job.request["HyperParameters"]["sagemaker_region"] == '"eu-west-1"'
    assert b"session-secret" not in stored_text(project)


def test_a_sessions_profile_is_remembered_for_the_command_line(project, cloud, usual):
    cloud.sagemaker.script = ["Training"]
    project.write("../user/.aws/credentials", "[lab]\naws_access_key_id = labkey\naws_secret_access_key = made-up\n")

    PyTorch(**usual, sagemaker_session=Session(BotoSession("lab"))).fit(wait=False)
    project("status", "last", check=True)

    assert keys_used(cloud) == ["labkey"]


def test_keys_that_boto3_renews_are_renewed_while_a_job_is_followed(project, cloud, usual):
    cloud.sagemaker.script = ["Starting", "Training", "Completed"]

    def issue():
        soon = datetime.now(UTC) + timedelta(minutes=1)
        key = "laterkey" if cloud.sagemaker.jobs else "firstkey"
        return {"access_key": key, "secret_key": "renewed-secret", "token": "t", "expiry_time": soon.isoformat()}

    boto = BotoSession()
    boto.core._credentials = RefreshableCredentials.create_from_metadata(issue(), issue, "my-own-way")
    cloud.fail("DescribeLogStreams", "ExpiredTokenException", times=1)

    PyTorch(**usual, sagemaker_session=Session(boto)).fit()

    assert keys_used(cloud) == ["firstkey", "laterkey"]
    assert b"renewed-secret" not in stored_text(project)


def test_data_goes_up_and_comes_down(project, cloud):
    project.write("data/a é.txt", "a")
    project.write("data/more/b.txt", "b")
    session = Session(default_bucket_prefix="team")
    root = f"s3://{cloud.default_bucket}/team"

    assert session.upload_data("data") == f"{root}/data"
    project.write("data/a é.txt", "A")
    assert S3Uploader.upload("data/a é.txt", f"{root}/data") == f"{root}/data/a é.txt"

    assert cloud.s3.under() == {f"{root}/data/a é.txt": b"A", f"{root}/data/more/b.txt": b"b"}
    assert S3Downloader.list(root) == list(cloud.s3.under())
    assert S3Downloader.download(f"{root}/data", "all") == ["all/a é.txt", "all/more/b.txt"]
    assert S3Downloader.download(f"{root}/data/more/b.txt", "one") == ["one/b.txt"]
    assert (project.project / "all/more/b.txt").read_text() == (project.project / "one/b.txt").read_text() == "b"
    assert S3Downloader.read_file(S3Uploader.upload_string_as_file_body("é ${x}", f"{root}/note")) == "é ${x}"
    with pytest.raises(InvalidJob, match="absent"):
        session.upload_data("absent")
    with pytest.raises(NotSupported, match="ACL"):
        session.upload_data("data", extra_args={"ACL": "public-read"})


def test_the_defaults_file_names_the_bucket(project, cloud):
    text = "SageMaker: {PythonSDK: {Modules: {Session: {DefaultS3Bucket: ours, DefaultS3ObjectKeyPrefix: me}}}}"
    os.environ["SAGEMAKER_USER_CONFIG_OVERRIDE"] = str(project.write("defaults.yaml", text))
    session = Session()

    assert (session.default_bucket(), session.default_bucket_prefix, session.boto_region_name) == (
        "ours",
        "me",
        cloud.region,
    )
    assert "PythonSDK" in load_sagemaker_config()["SageMaker"]
    assert not cloud.calls


def test_the_execution_role_is_the_callers_with_its_path(cloud):
    with pytest.raises(ValueError, match="user/tester, is not a role"):
        get_execution_role()

    cloud.iam.add_role("Notebook", path="/team/")
    cloud.sts.sessions["testkey"] = f"arn:aws:sts::{cloud.account}:assumed-role/Notebook/me"
    assert get_execution_role() == f"arn:aws:iam::{cloud.account}:role/team/Notebook"
    cloud.fail("GetRole", "AccessDenied", status=403)
    assert get_execution_role() == f"arn:aws:iam::{cloud.account}:role/Notebook"


def test_an_image_is_looked_up_offline(project):
    uri = image_uris.retrieve("pytorch", "us-east-1", "2.2", instance_type="ml.g5.xlarge", image_scope="training")

    assert uri == "763104351884.dkr.ecr.us-east-1.amazonaws.com/pytorch-training:2.2-gpu-py310"
    with pytest.raises(InvalidJob, match="image_scope"):
        image_uris.retrieve("pytorch", "us-east-1", "2.2", instance_type="ml.g5.xlarge")


def test_names_are_cut_to_fit_and_paths_are_joined():
    assert re.fullmatch(r"x{39}-\d{4}(-\d\d){5}-\d{3}", name_from_base("x" * 70))
    assert re.fullmatch(r"x{47}-\d{10}-[0-9a-f]{4}", unique_name_from_base("x" * 70))
    assert s3_path_join("s3://", "bucket/", None, "/a//b", with_end_slash=True) == "s3://bucket/a/b/"
