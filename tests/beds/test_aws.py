"""The scripted AWS, as botocore sees it."""

import io
import json
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest
from botocore.exceptions import ClientError, ConnectionClosedError
from support.waiting import wait_until

from beds.aws.sagemaker import minimal_request
from beds.aws.training_job import Step

GROUP = "/aws/sagemaker/TrainingJobs"


def refused(text):
    return pytest.raises(ClientError, match=text)


def test_s3_stores_copies_lists_and_joins_parts(aws):
    s3, key, part = aws.client("s3"), "a b+c/é=%.txt", b"x" * (5 << 20)
    s3.create_bucket(Bucket="data", CreateBucketConfiguration={"LocationConstraint": aws.region})
    s3.put_object(Bucket="data", Key=key, Body=io.BytesIO(b"0123456789"), Metadata={"digest": "d"})
    s3.copy_object(Bucket="data", Key="copy", CopySource={"Bucket": "data", "Key": key})
    big = {"Bucket": "data", "Key": "big"}
    big["UploadId"] = s3.create_multipart_upload(**big)["UploadId"]
    first = s3.upload_part(**big, PartNumber=1, Body=part)["ETag"]
    second = s3.upload_part_copy(**big, PartNumber=2, CopySource="data/copy", CopySourceRange="bytes=0-2")
    parts = [{"PartNumber": 1, "ETag": first}, {"PartNumber": 2, "ETag": second["CopyPartResult"]["ETag"]}]
    s3.complete_multipart_upload(**big, MultipartUpload={"Parts": parts})
    aws.s3.page_size = 2

    assert aws.s3.get("s3://data/big") == part + b"012"
    assert s3.get_object(Bucket="data", Key=key, Range="bytes=2-4")["Body"].read() == b"234"
    assert s3.head_object(Bucket="data", Key="copy")["Metadata"] == {"digest": "d"}
    assert list(s3.get_paginator("list_objects_v2").paginate(Bucket="data").search("Contents[].Key")) == [
        key,
        "big",
        "copy",
    ]
    with refused("PreconditionFailed"):
        s3.put_object(Bucket="data", Key="copy", Body=b"", IfNoneMatch="*")
    with refused("403"):
        s3.head_bucket(Bucket="data", ExpectedBucketOwner="999999999999")
    s3.delete_objects(Bucket="data", Delete={"Objects": [{"Key": key}, {"Key": "big"}]})
    assert list(aws.s3.under()) == ["s3://data/copy"]


def test_s3_reads_an_aws_chunked_body_inside_a_chunked_one(aws):
    aws.s3.add_bucket("data")
    headers = {
        "Authorization": f"AWS4-HMAC-SHA256 Credential=testkey/20260101/{aws.region}/s3/aws4_request",
        "x-amz-content-sha256": "STREAMING-UNSIGNED-PAYLOAD-TRAILER",
    }
    body = iter([b"3\r\nabc\r\n2\r", b"\nde\r\n0\r\nx-amz-checksum-crc32:hYfYZQ==\r\n\r\n"])
    with closing(HTTPConnection(aws.url.removeprefix("http://"))) as connection:
        connection.request("PUT", "/data/key", body, headers)
        assert connection.getresponse().status == 200

    assert aws.s3.get("s3://data/key") == b"abcde"


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"TrainingJobName": "a_b"}, "does not match"),
        ({"HyperParameters": {"note": "x" * 2501}}, "length 2501 is over 2500"),
        ({"HyperParameters": {"epochs": 3}}, "not of type string"),
        ({"ResourceConfig": {"InstanceType": "ml.none"}}, "not in the enum"),
        ({"OutputDataConfig": {}}, "S3OutputPath: required"),
        ({"Tags": [{"Key": "équipe", "Value": "a,b"}]}, r"operation: CreateTrainingJob.Tags\[0\].Value"),
    ],
)
def test_a_request_that_breaks_the_service_model_is_refused(aws, change, problem):
    with refused(problem):
        aws.client("sagemaker").create_training_job(**minimal_request("job", aws.role) | change)

    assert aws.invalid.pop().startswith("CreateTrainingJob")
    assert not aws.sagemaker.jobs


def test_faults_strike_in_order_and_a_lost_reply_leaves_its_job(aws):
    sagemaker, request = aws.client("sagemaker"), minimal_request("job", aws.role)
    aws.throttle("CreateTrainingJob")
    aws.drop_request("CreateTrainingJob")
    aws.drop_reply("CreateTrainingJob")
    lost = pytest.raises(ConnectionClosedError)
    for outcome, jobs in [(refused("Throttling"), 0), (lost, 0), (lost, 1), (refused("ResourceInUse"), 1)]:
        with outcome:
            sagemaker.create_training_job(**request)
        assert len(aws.sagemaker.jobs) == jobs

    assert aws.count("CreateTrainingJob") == 4


def test_a_hung_call_ends_when_faults_are_cleared(aws):
    aws.hang("GetCallerIdentity")
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(aws.client("sts").get_caller_identity)
        wait_until(lambda: aws.calls, "the call")
        assert not asking.done()
        aws.clear_faults()
        assert isinstance(asking.exception(), ConnectionClosedError)


def test_a_job_follows_its_script_and_holds_its_quota(aws):
    sagemaker = aws.client("sagemaker")
    aws.quotas.applied["ml.m5.large for training job usage"] = 1
    aws.sagemaker.script = ["Pending", "Training", Step("Failed", reason="AlgorithmError: no")]
    sagemaker.create_training_job(**minimal_request("job", aws.role))
    with refused("ResourceLimitExceeded"):
        sagemaker.create_training_job(**minimal_request("second", aws.role))
    seen = [sagemaker.describe_training_job(TrainingJobName="job") for _ in range(4)]

    assert [job["SecondaryStatus"] for job in seen] == ["Pending", "Training", "Failed", "Failed"]
    assert seen[-1]["FailureReason"] == "AlgorithmError: no"
    assert sagemaker.list_training_jobs()["TrainingJobSummaries"][0]["TrainingJobStatus"] == "Failed"


def test_a_log_has_empty_pages_and_ends_with_the_same_token(aws):
    aws.sagemaker.add_job("job").log("a", "b", None, None, "c")
    logs = aws.client("logs")
    (stream,) = logs.describe_log_streams(logGroupName=GROUP, logStreamNamePrefix="job/")["logStreams"]
    request, pages = {"logGroupName": GROUP, "startFromHead": True, **stream}, []
    while (reply := logs.get_log_events(**request))["nextForwardToken"] != request.get("nextToken"):
        pages.append([event["message"] for event in reply["events"]])
        request["nextToken"] = reply["nextForwardToken"]

    assert pages == [["a", "b"], [], [], ["c"]]


def test_batch_makes_a_training_job_for_each_attempt(aws):
    batch = aws.client("batch")
    aws.batch.add_queue("lab")
    aws.sagemaker.next_scripts = [[Step("Failed", reason="InternalServerError")], ["Training"]]
    request = {"jobName": "job", "jobQueue": "lab", "serviceJobType": "SAGEMAKER_TRAINING", "clientToken": "once"}
    request |= {"serviceRequestPayload": json.dumps(minimal_request("job", aws.role)), "retryStrategy": {"attempts": 2}}
    job = batch.submit_service_job(**request)["jobId"]
    with refused("clientToken"):
        batch.submit_service_job(**request)
    wait_until(lambda: batch.describe_service_job(jobId=job)["status"] == "RUNNING", "the second attempt")
    batch.terminate_service_job(jobId=job, reason="enough")
    wait_until(lambda: batch.describe_service_job(jobId=job)["status"] == "FAILED", "the end")

    assert [training.status for training in aws.sagemaker.jobs.values()] == ["Failed", "Stopped"]
    listed = batch.list_service_jobs(jobQueue="lab", filters=[{"name": "JOB_NAME", "values": ["J*"]}])
    assert [summary["statusReason"] for summary in listed["jobSummaryList"]] == ["enough"]


def test_the_small_services_answer(aws):
    aws.secrets_manager.secrets["token"] = "hidden"
    aws.quotas.defaults["ml.g5.xlarge for training job usage"] = 0
    ssm = aws.client("ssm")
    ssm.put_parameter(Name="/key", Value="secret", Type="SecureString")
    assumed = aws.client("sts").assume_role(RoleArn=aws.role, RoleSessionName="me", DurationSeconds=900)

    assert assumed["AssumedRoleUser"]["Arn"].endswith("assumed-role/SageMakerRole/me")
    assert aws.client("iam").get_role(RoleName="SageMakerRole")["Role"]["Arn"] == aws.role
    assert ssm.get_parameter(Name="/key", WithDecryption=True)["Parameter"]["Value"] == "secret"
    assert aws.client("secretsmanager").get_secret_value(SecretId="token")["SecretString"] == "hidden"
    assert (
        aws.client("service-quotas").list_aws_default_service_quotas(ServiceCode="sagemaker")["Quotas"][0]["Value"] == 0
    )
    aws.deny("GetRole")
    with refused("AccessDenied"):
        aws.client("iam").get_role(RoleName="SageMakerRole")
    aws.expire_keys()
    with refused("ExpiredToken"):
        aws.client("sts").get_caller_identity()


def test_ecr_sees_what_is_pushed_to_the_registry(aws, docker):
    aws.use_docker(docker)
    ecr = aws.client("ecr")
    uri = ecr.create_repository(repositoryName="lab/smoke")["repository"]["repositoryUri"]
    image = {"repositoryName": "lab/smoke", "imageIds": [{"imageTag": "1"}]}
    with refused("ImageNotFound"):
        ecr.describe_images(**image)
    endpoint = ecr.get_authorization_token()["authorizationData"][0]["proxyEndpoint"]
    docker("login", "--username=AWS", "--password-stdin", endpoint, input=aws.ecr.password)
    docker("tag", docker.base_image, f"{uri}:1")
    pushed = docker("push", f"{uri}:1")

    assert ecr.describe_images(**image)["imageDetails"][0]["imageDigest"] in pushed


def run_in_containers(aws, docker, script, hosts=1, **request):
    aws.use_docker(docker)
    request = minimal_request("job", aws.role) | request
    request["ResourceConfig"]["InstanceCount"] = hosts
    request["AlgorithmSpecification"] |= {"ContainerEntrypoint": ["sh", "-ec"], "ContainerArguments": [script]}
    aws.client("sagemaker").create_training_job(**request)
    return aws.sagemaker.job


def model_of(aws, job):
    with tarfile.open(fileobj=io.BytesIO(aws.s3.get(job.describe()["ModelArtifacts"]["S3ModelArtifacts"]))) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


def test_a_job_really_runs_on_two_hosts(aws, docker):
    aws.s3.put("s3://data/train/rows", "rows ")
    aws.s3.put("s3://data/saved/old", "old")
    channel = {
        "ChannelName": "train",
        "DataSource": {"S3DataSource": {"S3DataType": "S3Prefix", "S3Uri": "s3://data/train"}},
    }
    script = (
        "cd /opt/ml; h=$(hostname); cat input/data/train/rows checkpoints/old >model/$h; echo $h | tee checkpoints/$h"
    )
    job = run_in_containers(
        aws, docker, script, 2, InputDataConfig=[channel], CheckpointConfig={"S3Uri": "s3://data/saved"}
    )
    wait_until(lambda: job.ended, "the job")

    assert (job.status, job.reason) == ("Completed", None)
    assert model_of(aws, job) == {"algo-1": b"rows old", "algo-2": b"rows old"}
    assert aws.s3.get("s3://data/saved/algo-2") == b"algo-2\n"
    assert sorted(events[0]["message"] for events in aws.cloudwatch.groups[GROUP].values()) == ["algo-1", "algo-2"]


def test_a_failing_host_ends_the_job_with_its_reason(aws, docker):
    script = "[ $(hostname) = algo-2 ] || exec sleep inf; printf broken >/opt/ml/output/failure; exit 7"
    job = run_in_containers(aws, docker, script, 2)
    aws.sagemaker.containers.stop_grace = 0
    wait_until(lambda: job.ended, "the job")

    assert (job.status, job.reason) == ("Failed", "AlgorithmError: broken, exit code: 7")


def test_a_stopped_job_gets_sigterm_and_keeps_its_model(aws, docker):
    job = run_in_containers(aws, docker, "trap 'echo saved >/opt/ml/model/last; exit' TERM; echo up; sleep inf & wait")
    wait_until(lambda: aws.cloudwatch.groups, "the first log line")
    aws.client("sagemaker").stop_training_job(TrainingJobName="job")
    wait_until(lambda: job.ended, "the job")

    assert (job.status, model_of(aws, job)) == ("Stopped", {"last": b"saved\n"})


def test_a_job_that_overruns_is_killed(aws, docker):
    job = run_in_containers(aws, docker, "sleep inf", StoppingCondition={"MaxRuntimeInSeconds": 1})
    aws.sagemaker.containers.stop_grace = 0
    wait_until(lambda: job.ended, "the job")

    assert (job.status, job.secondary_status) == ("Stopped", "MaxRuntimeExceeded")
