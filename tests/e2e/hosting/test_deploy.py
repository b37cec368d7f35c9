"""`sortie deploy` and `sortie invoke` when AWS does as it is asked."""

import base64
import json

import pytest
from beds.aws.model import model
from support.training_jobs import IMAGE, ROLE, archive_of, files_in, found, job_file

SMALL = "instance_type=ml.m5.large"


def container(aws):
    return aws.calls_to("CreateModel")[-1].params["PrimaryContainer"]


def served_files(aws):
    return files_in(aws.s3.get(container(aws)["ModelDataUrl"]))


def test_a_run_is_deployed_called_and_deleted(sortie, aws, train):
    train(base_job_name="digits")
    objects = aws.s3.under()
    aws.sagemaker.endpoint_script = ["Creating", "Creating", "InService"]

    reply = sortie("deploy", "last", SMALL, check=True)

    name = reply.out.strip()
    assert name.startswith("digits-")
    assert aws.sagemaker.endpoints[name]["EndpointStatus"] == "InService"
    assert served_files(aws) == {"code/train.py": "print('training')\n", "model.pth": "weights"}
    assert container(aws)["Image"].endswith("/pytorch-inference:2.5.1-cpu-py311")
    assert f"costs money until `sortie deploy {name} --delete`" in reply.err
    assert sortie("invoke", "last", "--data", "[1, 2]", check=True).out == "[1, 2]"

    deleted = sortie.json("deploy", "last", "--delete")["deleted"]

    assert [each["kind"] for each in deleted] == ["endpoint", "endpoint configuration", "model", "repacked model"]
    assert aws.sagemaker.hosted() == {}
    assert aws.s3.under() == objects
    assert found(sortie.json("deploy", "last", "--delete", status=2), "error") == [("deploy.unknown", "")]


def test_the_plan_is_what_is_sent_and_changes_nothing(sortie, aws, train):
    train(role="SageMakerRole", tags={"team": "vision"})
    words = ["deploy", "last", "instance_type=g5.xlarge", "model_name=m", "endpoint_name=e", "env.RATE=1.10"]
    aws.calls.clear()

    plan = sortie.json(*words, "--plan")

    assert not [call for call in aws.calls if not call.operation.startswith(("Describe", "Get", "Head"))]
    assert '"InstanceType": "ml.g5.xlarge"' in sortie(*words, "--plan", check=True).out
    sortie(*words, check=True)
    assert plan["requests"] == {name: aws.calls_to(name)[0].params for name in plan["requests"]}
    assert container(aws)["Environment"]["RATE"] == "1.10"
    assert plan["requests"]["CreateModel"]["ExecutionRoleArn"] == ROLE
    assert plan["requests"]["CreateEndpoint"]["Tags"] == [{"Key": "team", "Value": "vision"}]


def test_all_mistakes_are_shown_before_anything_is_created(sortie, aws, train):
    train()
    objects = aws.s3.under()
    keys = ["instance_typ=x", "endpoint_name=my_model", "subnets=[a]", "source_dir=absent", "volume_size=9000"]

    answer = sortie.json("deploy", "last", *keys, "env.1A=b", "model_data_download_timeout=2h", status=2)

    assert sorted(key for _, key in found(answer, "error")) == [
        "endpoint_name",
        "env.1A",
        "instance_typ",
        "instance_type",
        "model_data_download_timeout",
        "source_dir",
        "subnets",
        "volume_size",
    ]
    assert (aws.sagemaker.hosted(), aws.s3.under()) == ({}, objects)


def test_a_type_of_each_family_that_serves_is_taken(sortie, aws, train):
    train(image_uri=IMAGE)
    types = model("sagemaker").choices("ProductionVariantInstanceType")
    trains = {each["instance_type"] for each in sortie.json("instances")}
    families = {each.split(".")[1]: each for each in types if each not in trains}
    assert {"t2", "inf2"} <= families.keys()

    for each in families.values():
        assert sortie.json("deploy", "last", f"instance_type={each}", "--plan")["findings"] == []


@pytest.mark.parametrize("keys", [{"runner": "sortie"}, {"queue": {"name": "lab"}}, {"fallback": [{"max_run": 60}]}])
def test_the_training_code_is_served_however_the_job_was_sent(sortie, aws, keys):
    sortie.enter(aws)
    aws.batch.add_queue("lab")
    aws.s3.add_bucket("team")
    sortie("run", job_file(sortie, output_path="s3://team/runs", logs=False, **keys), check=True)
    aws.s3.put(f"s3://team/runs/{aws.sagemaker.job.name}/output/model.tar.gz", archive_of({"model.pth": "weights"}))
    sortie.write("train.py", "edited since")

    sortie("deploy", "last", SMALL, check=True)

    assert served_files(aws) == {"code/train.py": "print('training')\n", "model.pth": "weights"}
    assert sortie("invoke", "last", "--data", "1", check=True).out == "1"


def test_a_job_that_sortie_did_not_start_is_deployed_by_its_name(sortie, aws):
    sortie.enter(aws)
    image = "763104351884.dkr.ecr.us-west-2.amazonaws.com/pytorch-training:2.2.0-gpu-py310"
    script = {"sagemaker_program": '"fit.py"', "sagemaker_submit_directory": '"s3://results/sourcedir.tar.gz"'}
    algorithm = {"TrainingImage": image, "TrainingInputMode": "File"}
    aws.sagemaker.add_job("theirs", AlgorithmSpecification=algorithm, HyperParameters=script)
    aws.s3.put("s3://results/sourcedir.tar.gz", archive_of({"fit.py": "fit"}))
    aws.s3.put("s3://results/theirs/output/model.tar.gz", archive_of({"model.pth": "weights"}))

    sortie("deploy", "theirs", "--on", "sagemaker", "region=us-west-2", SMALL, check=True)

    assert container(aws)["Image"].endswith("/pytorch-inference:2.2.0-cpu-py310")
    assert served_files(aws) == {"code/fit.py": "fit", "model.pth": "weights"}


def test_a_model_from_this_machine_is_uploaded_with_a_script_written_later(sortie, aws):
    sortie.enter(aws)
    sortie.write("train.py", "import os; open(os.environ['SM_MODEL_DIR'] + '/model.pth', 'w').write('local')")
    sortie("run", sortie.job({"entry_point": "train.py"}), check=True)
    sortie.write("my tools/serve.py", "serve")
    missing = found(sortie.json("deploy", "last", SMALL, status=2), "error")
    assert sorted(key for _, key in missing) == ["framework_version", "role"]

    sortie(
        "deploy", "last", SMALL, f"role={ROLE}", "framework_version=2.5.1", "entry_point=my tools/serve.py", check=True
    )

    assert sorted(served_files(aws)) == ["code/serve.py", "code/train.py", "model.pth"]
    assert served_files(aws)["model.pth"] == "local"
    assert container(aws)["Environment"]["SAGEMAKER_PROGRAM"] == "serve.py"


def test_an_uncompressed_model_is_served_in_place_or_repacked_with_its_script(sortie, aws):
    sortie.enter(aws)
    sortie("run", job_file(sortie, job_name="big", disable_output_compression=True, logs=False), check=True)
    folder = f"s3://{aws.default_bucket}/big/output/model/"
    aws.s3.put(folder + "shard-1", "weights")

    sortie("deploy", "last", SMALL, "entry_point=null", check=True)
    assert container(aws)["ModelDataSource"]["S3DataSource"]["S3Uri"] == folder
    sortie("deploy", "last", SMALL, check=True)
    assert sorted(served_files(aws)) == ["code/train.py", "shard-1"]


@pytest.mark.parametrize(
    ("key", "code"),
    [
        ("entry_point=absent.py", "deploy.no-script"),
        ("model_data=s3://team/absent.tar.gz", "deploy.missing-object"),
        ("model_data=s3://team/empty.tar.gz", "deploy.empty-model"),
        ("instance_type=ml.inf2.xlarge", "deploy.no-image"),
        ("instance_type=local", "deploy.no-instance"),
    ],
)
def test_what_could_never_serve_is_not_created(sortie, aws, train, key, code):
    train()
    aws.s3.put("s3://team/empty.tar.gz", archive_of({}))

    assert [code for code, _ in found(sortie.json("deploy", "last", SMALL, key, status=2), "error")] == [code]
    assert aws.count("CreateModel") == 0


@pytest.mark.parametrize("script", [["Training"], ["Failed"]])
def test_a_run_without_a_model_is_refused(sortie, aws, script):
    sortie.enter(aws)
    aws.sagemaker.script = script
    sortie("run", job_file(sortie), "--detach")

    assert found(sortie.json("deploy", "last", SMALL, status=2), "error") == [("deploy.no-model", "")]


def test_the_sdks_defaults_file_gives_its_network_keys_and_tags(sortie, aws, train):
    train()
    network = {"Subnets": ["subnet-1"], "SecurityGroupIds": ["sg-1"]}
    tags = [{"Key": "cost", "Value": "lab"}]
    defaults = {"Model": {"VpcConfig": network}, "EndpointConfig": {"KmsKeyId": "key"}, "Endpoint": {"Tags": tags}}
    file = sortie.write("defaults.yaml", json.dumps({"SageMaker": defaults}))

    requests = sortie.json("deploy", "last", SMALL, "--plan", env={"SAGEMAKER_USER_CONFIG_OVERRIDE": file})["requests"]

    assert requests["CreateModel"]["VpcConfig"] == network
    assert requests["CreateEndpointConfig"]["KmsKeyId"] == "key"
    assert requests["CreateEndpoint"]["Tags"] == tags


def test_an_endpoint_is_still_found_after_its_run_is_cleaned(sortie, aws, train):
    train()
    deployed = sortie.json("deploy", "last", SMALL)
    sortie("clean", deployed["run"], check=True)

    assert deployed["endpoint_name"] in sortie("deploy", "last", "--delete").err
    sortie("deploy", deployed["run"], "--delete", check=True)

    assert aws.sagemaker.hosted() == {}


def test_a_run_with_two_endpoints_must_say_which(sortie, aws, train):
    train()
    for name in ("staging", "live"):
        sortie("deploy", "last", SMALL, f"endpoint_name={name}", check=True)

    for words in (["deploy", "last", "--delete"], ["invoke", "last", "--data", "1"]):
        assert found(sortie.json(*words, status=2), "error") == [("deploy.ambiguous", "")]
    sortie("deploy", "staging", "--delete", check=True)
    assert sortie.json("invoke", "last", "--data", "1")["endpoint_name"] == "live"


def test_a_request_has_its_files_type_and_an_answer_keeps_its_bytes(sortie, aws):
    sortie.enter(aws)
    aws.sagemaker.add_hosted("Endpoint", {"EndpointName": "theirs", "EndpointConfigName": "theirs"})
    aws.sagemaker.endpoints["theirs"]["EndpointStatus"] = "InService"
    binary = b"\xef\xbb\xbf" + bytes(range(256))

    def sent(*words, **options):
        answer = sortie.json("invoke", "theirs", *words, **options)
        call = aws.calls_to("InvokeEndpoint")[-1]
        assert base64.b64decode(answer["body_base64"]) == call.body
        return call.params["ContentType"], call.params["Accept"], call.body, answer["body"]

    assert sent(sortie.write("é 1.CSV", "\ufeff1,2\r\n")) == ("text/csv", "text/csv", b"1,2\r\n", "1,2\r\n")
    assert sent("-", input='{"a": 1}') == ("application/json", "application/json", b'{"a": 1}', {"a": 1})
    assert sent(sortie.write("x.npy", binary)) == ("application/x-npy", "application/x-npy", binary, None)
    assert sent("--data", "1", "--content-type", "text/x", "--accept", "a/b")[:2] == ("text/x", "a/b")
    assert sortie("invoke", "theirs", "x.npy", check=True).out.encode(errors="surrogateescape") == binary

    aws.calls.clear()
    for words in ([sortie.write("big", bytes(6291457))], ["absent.json"], [], ["x.npy", "--data", "1"]):
        assert sortie("invoke", "theirs", *words).status == 2
    assert not aws.calls
    aws.fail("InvokeEndpoint", "ModelError", "Received server error (500) from primary: no model_fn", 424)
    reply = sortie("invoke", "theirs", "x.npy")
    assert (reply.status, reply.out) == (3, "")
    assert "no model_fn" in reply.err
    assert "/aws/sagemaker/Endpoints/theirs" in reply.err


def test_an_endpoint_that_another_named_after_a_run_is_called(sortie, aws, train):
    train(job_name="digits")
    aws.sagemaker.add_hosted("Endpoint", {"EndpointName": "digits", "EndpointConfigName": "theirs"})
    aws.sagemaker.endpoints["digits"]["EndpointStatus"] = "InService"

    assert sortie("invoke", "digits", "--data", "1", check=True).out == "1"
    assert found(sortie.json("invoke", "last", "--data", "1", status=2), "error") == [("deploy.unknown", "")]


def test_a_token_among_the_variables_is_masked_in_the_plans_text(sortie, train):
    train()

    text = sortie("deploy", "last", SMALL, "env.HF_TOKEN=made-up-word", "--plan", check=True).out

    assert '"HF_TOKEN": "********"' in text


def test_keys_and_the_runs_secret_files_stay_out_of_the_served_code(sortie, aws, train):
    for name in ("serve.py", ".env", "wandb.txt"):
        sortie.write(f"serving/{name}", f"made up for {name}")
    train(secrets={"KEY": {"file": "serving/wandb.txt"}})

    sortie("deploy", "last", SMALL, "source_dir=serving", "entry_point=serve.py", check=True)

    assert sorted(served_files(aws)) == ["code/serve.py", "model.pth"]


def test_a_serverless_endpoint_does_not_inherit_a_vpc_unnoticed(sortie, aws, train):
    train(subnets=["subnet-1"], security_group_ids=["sg-1"])
    serverless = ["deploy", "last", "serverless_inference_config={}"]

    refused = sortie.json(*serverless, "enable_network_isolation=true", status=2)

    assert sorted(key for _, key in found(refused, "error")) == ["enable_network_isolation", "subnets"]
    assert aws.sagemaker.hosted() == {}
    sortie(*serverless, "subnets=null", "security_group_ids=null", check=True)
