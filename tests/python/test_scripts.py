"""`python -m sortie` on scripts that were written for the SageMaker Python SDK."""

import json
import re

import pytest
from beds.aws.server import Aws
from support.training_jobs import archive_of, files_in

LAUNCH = """
import sys

import boto3
import sagemaker
from sagemaker.debugger import ProfilerRule, Rule, rule_configs
from sagemaker.inputs import TrainingInput
from sagemaker.pytorch import PyTorch
from sagemaker.s3 import S3Uploader

on_aws = sys.argv[1] == "aws"
session = sagemaker.Session(boto3.Session(region_name="us-west-2"), default_bucket="team")
estimator = PyTorch(
    "train.py",
    source_dir="src",
    role="arn:aws:iam::123456789012:role/SageMakerRole",
    framework_version="2.2.0",
    py_version="py310",
    instance_type="ml.g5.xlarge",
    instance_count=2,
    distribution={"torch_distributed": {"enabled": True}},
    hyperparameters={"steps": 20, "lr": 1e-1, "note": "café"},
    environment={"PATTERN": "${not_a_reference}"},
    metric_definitions=[{"Name": "loss", "Regex": r"loss=(\\S+)"}],
    rules=[
        Rule.sagemaker(rule_configs.dead_relu(), actions=rule_configs.ActionList(rule_configs.StopTraining())),
        ProfilerRule.sagemaker(rule_configs.LowGPUUtilization(window=100)),
    ],
    tags=[{"Key": "team", "Value": "vision"}],
    sagemaker_session=session,
)
estimator.max_run = 3600
data = S3Uploader.upload("data", "s3://team/data", sagemaker_session=session) if on_aws else "file://data"
estimator.fit({"train": TrainingInput(data, content_type="text/csv")}, job_name="same", logs=not on_aws)
print("RESULT", estimator.latest_training_job.name, estimator.model_data)
"""
TRAIN = """
import argparse, os, torch
parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int)
parser.add_argument("--lr", type=float)
options, _ = parser.parse_known_args()
torch.distributed.init_process_group("gloo")
slope = float(open(os.environ["SM_CHANNEL_TRAIN"] + "/slope.csv").read())
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1, bias=False))
optimizer = torch.optim.SGD(model.parameters(), options.lr)
for _ in range(options.steps):
    optimizer.zero_grad()
    ((model(torch.full((1,), 2.0)) - 2 * slope) ** 2).sum().backward()
    optimizer.step()
if torch.distributed.get_rank() == 0:
    with open(os.environ["SM_MODEL_DIR"] + "/slope", "w") as file:
        print(round(model.module.weight.item(), 3), "on", torch.distributed.get_world_size(), file=file)
torch.distributed.destroy_process_group()
"""
SERVE = """
import io, time
import numpy as np
import sagemaker
from sagemaker import deserializers, serializers
from sagemaker.huggingface import HuggingFace, HuggingFaceModel
from sagemaker.pytorch import PyTorch, PyTorchModel
from sagemaker.serverless import ServerlessInferenceConfig

time.sleep = lambda seconds: None  # The SDK waits 30 s before its first look at an endpoint.
session = sagemaker.Session(default_bucket="team")
usual = {"role": "arn:aws:iam::123456789012:role/SageMakerRole", "sagemaker_session": session}
torch = {"framework_version": "2.2.0", "py_version": "py310", **usual}
hub = {"transformers_version": "4.28.1", "pytorch_version": "2.0.0", "py_version": "py310", **usual}
job = {"entry_point": "train.py", "source_dir": "src", "instance_type": "ml.g5.xlarge", "instance_count": 1}

estimator = PyTorch(**job, **torch, tags={"team": "vision"})
estimator.fit(job_name="same", logs=False)
predictor = estimator.deploy(2, "ml.g5.xlarge", model_name="trained", endpoint_name="trained", env={"A": "${b}"})
print("RESULT", repr(predictor.predict(np.float32([[0.1, 2]]))), repr(predictor.predict([1, 2])), "END")
for data, serializer, deserializer in [
    ({"x": np.arange(2), "é": None}, serializers.JSONSerializer(), deserializers.JSONDeserializer()),
    (np.eye(2), serializers.JSONSerializer(), deserializers.NumpyDeserializer("float32")),
    (np.float32([[0.1, 2], [3, 4]]), serializers.CSVSerializer(), deserializers.NumpyDeserializer()),
    (np.float32([0.1, 2]), serializers.CSVSerializer(), deserializers.CSVDeserializer()),
    ([[1, "a,b"], [2, 'c"']], serializers.CSVSerializer(), deserializers.CSVDeserializer()),
    (["1,2", "3,4"], serializers.CSVSerializer(), deserializers.StringDeserializer()),
    ([{"a": 1}, [2]], serializers.JSONLinesSerializer(), deserializers.JSONLinesDeserializer()),
    (io.BytesIO(bytes(range(256))), serializers.IdentitySerializer("image/png"), deserializers.BytesDeserializer()),
]:
    predictor.serializer, predictor.deserializer = serializer, deserializer
    print("RESULT", ascii(predictor.predict(data, target_variant="AllTraffic", inference_id="7")), "END")
predictor.delete_model()
predictor.delete_endpoint()

tuned = HuggingFace(**job, **hub)
tuned.fit(job_name="tuned", logs=False)
later = {"model_data": estimator.model_data, "code_location": "s3://team/code"}
for model in [
    PyTorchModel(entry_point="src/train.py", name="script", **later, **torch),
    tuned.create_model(name="tuned"),
    HuggingFaceModel(env={"HF_MODEL_ID": "gpt2"}, name="hub", **hub),
    sagemaker.Model("own.test/server:1", name="own", enable_network_isolation=True, **later, **usual),
]:
    size = {"serverless_inference_config": ServerlessInferenceConfig(max_concurrency=2)}
    size = size if model.name == "hub" else {"initial_instance_count": 1, "instance_type": "ml.m5.large"}
    print("RESULT", type(model.deploy(endpoint_name=model.name, wait=False, **size)).__name__, "END")
"""
NO_TELEMETRY = "SchemaVersion: '1.0'\nSageMaker: {PythonSDK: {Modules: {TelemetryOptOut: true}}}\n"
SMALL = """
import sagemaker
from sagemaker.pytorch.estimator import PyTorch
print("version", sagemaker.__version__)
role = sagemaker.get_execution_role()
PyTorch("train.py", role=role, hyperparameters={"rate": "${x}"}, sagemaker_session=sagemaker.session.Session()).fit()
print("went on")
"""


@pytest.fixture
def with_the_sdk(project, sdk_bin):
    """The interpreter that has the real SDK, in a project with one script for it."""
    project.write("launch.py", LAUNCH)
    project.write("src/train.py", TRAIN)
    project.write("data/slope.csv", "3")
    project.env["SAGEMAKER_USER_CONFIG_OVERRIDE"] = str(project.write("defaults.yaml", NO_TELEMETRY))
    return sdk_bin / "python"


def test_one_script_sends_the_same_request_under_the_real_sdk_and_under_sortie(project, python, with_the_sdk, aws, bed):
    aws.serve_in(bed)
    project.env |= aws.env
    outcomes = []
    for words in (["launch.py"], ["-m", "sortie", "launch.py"]):
        aws.s3.add_bucket("team")
        reply = python(*words, "aws", interpreter=with_the_sdk, bed=bed)
        request = aws.sagemaker.jobs.pop("same").request
        # The SDK spells out these defaults of the service's.
        request = {key: value for key, value in request.items() if value is not False}
        outcomes.append((request, list(aws.s3.under()), reply.out.splitlines()[-1]))

    theirs, ours = outcomes
    assert ours[0] == theirs[0]
    assert ours[1:] == theirs[1:]
    assert ours[2] == "RESULT same s3://team/same/output/model.tar.gz"
    assert len(list((project.home / "runs").iterdir())) == 1


@pytest.mark.slow
def test_one_script_deploys_and_predicts_alike_under_the_real_sdk_and_under_sortie(project, python, with_the_sdk, bed):
    project.write("serve.py", SERVE)
    outcomes = []
    for words in (["serve.py"], ["-m", "sortie", "serve.py"]):
        with Aws() as aws:
            aws.serve_in(bed)
            for job in ("same", "tuned"):
                aws.s3.put(f"s3://team/{job}/output/model.tar.gz", archive_of({"model.pth": "1", "code/old.py": ""}))
            reply = python(*words, interpreter=with_the_sdk, bed=bed, env=aws.env)
        assert not aws.invalid
        acts = re.compile("(Create|Invoke)(Model|Endpoint)")
        outcomes.append(
            {
                "requests": [(call.operation, call.params) for call in aws.calls if acts.match(call.operation)],
                "models": {
                    uri: {name.lstrip("/"): text for name, text in files_in(body).items()}
                    for uri, body in aws.s3.under().items()
                    if uri.endswith("/model.tar.gz")
                },
                "results": re.findall("RESULT (.*?) END", reply.out, re.DOTALL),
                "left": aws.sagemaker.hosted(),
            }
        )

    theirs, ours = outcomes
    assert ours == theirs
    assert [len(ours[part]) for part in ("requests", "models", "results")] == [25, 4, 13]
    assert ours["left"]["Endpoint"] == ["script", "tuned", "hub", "own"]


def test_the_same_script_trains_on_this_machine(project, python, with_the_sdk, torch_bin, bed):
    project.add_to_path(torch_bin)

    reply = python("-m", "sortie", "--on", "local", "launch.py", "here", interpreter=with_the_sdk, bed=bed)

    model = reply.out.splitlines()[-1].removeprefix("RESULT same file://")
    assert (project.project / model / "slope").read_text() == "3.0 on 2\n"


def test_our_keywords_and_built_in_rules_are_the_real_sdks(project, python, with_the_sdk, bed):
    script = """
import inspect, json, sys
from sagemaker.debugger import rule_configs as theirs
from sagemaker.estimator import EstimatorBase
from sagemaker.huggingface import HuggingFace
from sagemaker.pytorch import PyTorch
from sortie import estimator
from sortie.debugger import rule_configs as ours

keywords = {name for each in (EstimatorBase, PyTorch, HuggingFace) for name in inspect.signature(each).parameters}
print(json.dumps(sorted(keywords ^ estimator.EstimatorBase.__annotations__.keys())))
made = [name for name, value in vars(ours).items() if getattr(value, "__name__", "") == "configuration"]
assert len(made) > 25
for name in made:
    mine, real = getattr(ours, name)(), getattr(theirs, name)()
    if isinstance(mine, dict):
        assert mine == real, name
    else:
        assert mine.rule_parameters == {key: str(value) for key, value in real.rule_parameters.items()}, name
"""
    reply = python("-c", script, interpreter=with_the_sdk, bed=bed)

    assert json.loads(reply.out.splitlines()[-1]) == [
        "_framework",
        "_model_class",
        "hyperparameters",
        "kwargs",
        "sagemaker_session",
    ]


def test_a_script_needs_neither_the_sdk_nor_aws_on_another_back_end(project, python):
    project.write("launch.py", SMALL)

    reply = python(
        "-m", "sortie", "--on", "local", "--set", "hyperparameters.more=1", "launch.py", env={"AWS_MAX_ATTEMPTS": "1"}
    )

    assert "version 2.245.0" in reply.out
    assert "trained with ['--more', '1', '--rate', '${x}']" in reply.out
    assert reply.out.endswith("went on\n")


def test_an_exported_job_file_plans_the_same_job(project, python):
    project.write("launch.py", SMALL.replace("sagemaker.get_execution_role()", "'Training'"))

    reply = python("-m", "sortie", "--export", "launch.py")
    project.write("job.yaml", reply.out)

    assert project.json("plan", "job.yaml", "--on", "local")["node"]["args"] == ["--rate", "${x}"]
    assert "went on" not in reply.err
    assert not (project.home / "runs").exists()


def test_a_model_trainer_passes_arguments_as_the_sdks_driver_does(project, python):
    project.write(
        "tools/launch.py",
        """
import sys
import neighbour
from sagemaker.train import ModelTrainer
from sagemaker.train.configs import SourceCode
values = {"z": True, "none": None, "list": [1, "a"], "rate": "1e-5", "text": sys.argv[2]}
for code in (SourceCode(".", entry_script="train.py"), SourceCode(".", command="echo $SM_HOST_COUNT node")):
    ModelTrainer(source_code=code, hyperparameters=values).train()
""",
    )
    project.write("tools/neighbour.py", "")

    reply = python("-m", "sortie", "--on", "local", "tools/launch.py", "--on", "it's")

    words = ["--z", "true", "--none", "null", "--list", '[1, "a"]', "--rate", "1e-05", "--text", "it's"]
    assert f"trained with {words}" in reply.out
    assert "1 node\n" in reply.out


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("from sagemaker.workflow.pipeline import Pipeline", 1, "Sortie does not support pipelines"),
        ("from sagemaker.core.resources import Endpoint", 1, "does not support Endpoint"),
        ("import sagemaker.processing", 1, "does not support sagemaker.processing"),
        ("from sagemaker.pytorch import PyTorch; PyTorch('absent.py').fit()", 2, "error: entry_point: "),
        ("from sagemaker.huggingface import HuggingFaceProcessor", 1, "does not support HuggingFaceProcessor"),
        ("raise SystemExit(9)", 9, ""),
    ],
)
def test_a_script_that_cannot_go_on_says_why(project, python, line, status, said):
    project.write("launch.py", line)

    assert said in python("-m", "sortie", "launch.py", status=status).err


@pytest.mark.parametrize("redirection", [["--on", "local"], ["--export"]])
def test_a_script_that_is_kept_from_aws_creates_no_endpoint(project, python, cloud, redirection):
    project.write(
        "launch.py", f"import sagemaker; sagemaker.Model('own:1', role='{cloud.role}').deploy(1, 'ml.m5.large')"
    )

    reply = python("-m", "sortie", *redirection, "launch.py", status=1)

    assert f"does not support deploy under {' '.join(redirection)}" in reply.err
    assert not cloud.calls
