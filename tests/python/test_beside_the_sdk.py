"""One script under the real SDK and under Sortie: what it sends and what it sees must be the same."""

import json
import re

import pytest
from beds.aws.server import Aws
from beds.aws.training_job import Step
from support.training_jobs import archive_of, files_in

# The SDK names STS's address itself. The bed has no route out in any case.
PRELUDE = """
import json, os, time, warnings
import botocore.session

create_client = botocore.session.Session.create_client
botocore.session.Session.create_client = lambda self, *names, **keywords: create_client(
    self, *names, **keywords | {"endpoint_url": os.environ["AWS_ENDPOINT_URL"]}
)
time.sleep = lambda seconds: None

import sagemaker
from botocore.exceptions import ClientError
from sagemaker.pytorch import PyTorch

def see(name, value):
    print("\\nSEEN", json.dumps([name, value], default=repr))

def caught(work):
    try:
        work()
    except ClientError as error:
        return error.response["Error"]["Code"]

session = sagemaker.Session(default_bucket="team")
role = "arn:aws:iam::123456789012:role/SageMakerRole"
image = "123456789012.dkr.ecr.us-west-2.amazonaws.com/trainer:1"
usual = {"role": role, "sagemaker_session": session, "instance_type": "ml.m5.large", "instance_count": 1}
usual |= {"debugger_hook_config": False, "disable_profiler": True}  # Sortie's defaults
torch = usual | {"entry_point": "train.py", "source_dir": "src", "framework_version": "2.2.0", "py_version": "py310"}
"""
ESTIMATORS = """
from sagemaker.debugger import Rule, TensorBoardOutputConfig, rule_configs
from sagemaker.estimator import Estimator
from sagemaker.exceptions import CapacityError, UnexpectedStatusException
from sagemaker.instance_group import InstanceGroup
from sagemaker.predictor import RealTimePredictor

try:
    PyTorch(**torch).fit(job_name="no-capacity", logs=False)
except CapacityError as error:
    see("capacity", [isinstance(error, UnexpectedStatusException), error.actual_status, error.allowed_statuses])

open("src/generated.yaml", "w").close()
for kind, keywords in ((PyTorch, torch), (Estimator, usual | {"image_uri": image})):
    values = {"lr": 0.1}
    estimator = kind(hyperparameters=values, **keywords)
    values["lr"] = 0.2
    estimator.hyperparameters()["more"] = 1
    estimator.fit(job_name=kind.__name__, wait=False)

groups = [InstanceGroup("data", "ml.c5.xlarge", 1), InstanceGroup("nets", "ml.g5.xlarge", 2)]
distribution = {"mpi": {"enabled": True}, "instance_groups": groups[1:]}
mixed = torch | {"instance_type": None, "instance_count": None}
PyTorch(**mixed, instance_groups=groups, distribution=distribution).fit(job_name="groups", wait=False)

rules = [Rule.sagemaker(rule_configs.dead_relu())]
watching = {"debugger_hook_config": None, "disable_profiler": False, "rules": rules}
watched = PyTorch(**torch | watching, tensorboard_output_config=TensorBoardOutputConfig("s3://team/board"))
watched.fit(job_name="watched", logs=False)
for kind in ("debugger", "profiler", "tensorboard"):
    see(kind, getattr(watched, f"latest_job_{kind}_artifacts_path")())
see("rules", watched.latest_training_job.rule_job_summary())
see("time", type(watched.latest_training_job.describe()["CreationTime"]).__name__)
watched.delete_endpoint()
session.update_training_job("watched", resource_config={"KeepAlivePeriodInSeconds": 0})

see("taken", caught(lambda: PyTorch(**torch).fit(job_name="watched")))
see("quota", caught(lambda: PyTorch(**torch | {"instance_type": "ml.p4d.24xlarge"}).fit(job_name="large")))
for work in (PyTorch.attach, session.describe_training_job, session.logs_for_job):
    see(work.__name__, caught(lambda: work("absent")))
see("no endpoint", caught(lambda: RealTimePredictor("absent", session).predict(b"1")))
see("nothing to delete", caught(lambda: session.delete_endpoint("absent")))
see("no file", caught(lambda: session.read_s3_file("team", "absent")))
"""
TRAINERS = """
from sagemaker.modules import Session
from sagemaker.modules.configs import CheckpointConfig, Compute, TensorBoardOutputConfig
from sagemaker.modules.train import ModelTrainer

trainer = ModelTrainer(
    training_image=image,
    role=role,
    sagemaker_session=Session(default_bucket="team", default_bucket_prefix="me"),
    compute=Compute(),
    checkpoint_config=CheckpointConfig(),
    hyperparameters={"text": "a", "switch": True, "sizes": [1, "b"]},
).with_tensorboard_output_config(TensorBoardOutputConfig())
compute, output = trainer.compute, trainer.output_data_config
see("before", [trainer.base_job_name, output.s3_output_path, output.compression_type, trainer.checkpoint_config.s3_uri])
see("compute", [compute.instance_type, compute.instance_count, compute.volume_size_in_gb])
see("limit", trainer.stopping_condition.max_runtime_in_seconds)
trainer.train(wait=False)
see("after", [trainer.checkpoint_config.s3_uri, trainer.checkpoint_config.local_path])
job = trainer._latest_training_job
see("job", [job.training_job_arn, job.resource_config.volume_size_in_gb, job.hyper_parameters])
"""
TUNERS = """
from sagemaker.estimator import Estimator
from sagemaker.tuner import *
from sagemaker.tuner import CategoricalParameter, ContinuousParameter, IntegerParameter

ranges = {
    "lr": ContinuousParameter(1e-5, 0.1, "Logarithmic"),
    "batch": CategoricalParameter([32, "large"]),
    "layers": IntegerParameter(2, 4),
}
metrics = [{"Name": "loss", "Regex": "loss=(.+)"}]
spot = {"use_spot_instances": True, "max_run": 60, "max_wait": 90, "checkpoint_s3_uri": "s3://team/checkpoints"}
estimator = PyTorch(**torch, **spot, hyperparameters={"lr": 1, "name": "a"}, tags={"a": "b"}, environment={"A": "b"})
tuner = HyperparameterTuner(estimator, "loss", ranges, metrics, objective_type="Minimize", max_jobs=3, tags={"c": "d"})
tuner.fit({"train": "s3://team/data"}, job_name="first")
best = tuner.best_estimator()
see("best", [tuner.latest_tuning_job.name, tuner.best_training_job(), type(best).__name__, best.model_data])
see("its values", {name: best.hyperparameters()[name] for name in ("lr", "batch", "layers", "name")})
table = tuner.analytics().dataframe()
see("table", [list(table), table.to_json(date_format="iso")])
see("ranges", tuner.analytics().tuning_ranges)
see("taken", caught(lambda: tuner.fit(job_name="first")))

own = HyperparameterTuner(
    Estimator(image, **usual, hyperparameters={"name": "a"}, subnets=["subnet-1"], security_group_ids=["sg-1"]),
    "loss",
    ranges,
    strategy="Hyperband",
    strategy_config=StrategyConfig(HyperbandStrategyConfig(max_resource=9, min_resource=1)),
    completion_criteria_config=TuningJobCompletionCriteriaConfig(3, True, 0.5),
    warm_start_config=WarmStartConfig(WarmStartTypes.TRANSFER_LEARNING, {"first"}),
    max_runtime_in_seconds=600,
    random_seed=7,
)
own.override_resource_config([InstanceConfig(1, "ml.c5.xlarge")])
own.fit("s3://team/data", wait=False)
own.stop_tuning_job()
"""
TRANSFORMS = """
from sagemaker.transformer import Transformer

estimator = PyTorch(**torch, tags={"a": "b"})
estimator.fit(job_name="trained", logs=False)
settings = {"strategy": "SingleRecord", "accept": "text/csv", "env": {"A": "b"}, "model_name": "m"}
transformer = estimator.transformer(2, "ml.m5.large", **settings)
transformer.transform("s3://team/rows", content_type="text/csv", split_type="Line", join_source="Input")
see("output", transformer.output_path)

model = sagemaker.Model(image, "s3://team/trained/output/model.tar.gz", role, name="own", sagemaker_session=session)
container = model.prepare_container_def()
see("container", container)
session.create_model("by-hand", "SageMakerRole", container, tags=[{"Key": "c", "Value": "d"}])
by_hand = Transformer("by-hand", 1, "ml.m5.large", output_path="s3://team/out", sagemaker_session=session)
by_hand.transform("s3://team/rows")
model.transformer(1, "ml.m5.large", max_payload=1).transform("s3://team/rows", job_name="named", wait=False)
attached = Transformer.attach("named", session)
attached.wait(logs=False)
see("attached", [attached.model_name, attached.output_path, attached.max_payload])
"""
EXPERIMENTS = """
from sagemaker.analytics import ExperimentAnalytics
from sagemaker.experiments import Run, load_run

with Run("Cats", "One", sagemaker_session=session, tags={"a": "b"}) as run:
    run.log_parameters({"lr": 0.5, "optimizer": "adam", "broken": float("nan")})
    for step in range(12):
        run.log_metric("loss", step / 2, step=step)
    run.log_artifact("data", "s3://team/data", is_output=False)
    run.log_file("defaults.json")
    PyTorch(**torch).fit(job_name="inside", wait=False)
PyTorch(**torch).fit(job_name="outside", wait=False)
try:
    with load_run("One", "Cats", session) as run:
        run.log_parameter("more", 1)
        raise KeyError("gone")
except KeyError:
    pass
with Run("Cats", "Two", run_display_name="second", sagemaker_session=session):
    pass
see("table", ExperimentAnalytics("cats", sagemaker_session=session).dataframe().to_json())
"""
IMAGES = """
from sagemaker.huggingface import get_huggingface_llm_image_uri

for backend in ("huggingface", "huggingface-neuronx", "huggingface-tei", "huggingface-tei-cpu", "lmi"):
    see(backend, get_huggingface_llm_image_uri(backend, session))
see("alias", get_huggingface_llm_image_uri("huggingface", region="cn-north-1", version="1.4"))
see("algorithm", sagemaker.image_uris.retrieve("kmeans", "us-east-1"))
for framework, version in [("djl-lmi", "latest"), ("sklearn", "1.2-1"), ("xgboost", "latest"), ("xgboost", "1.7-1")]:
    see(f"{framework} {version}", sagemaker.image_uris.retrieve(framework, "eu-west-1", version))
"""
HOMES = """
import importlib, pkgutil, sortie

names = {"sagemaker" + each.name[6:] for each in pkgutil.walk_packages(sortie.__path__, "sortie.", lambda name: None)}
homes = set()
for name in sorted(name for name in names if "._" not in name and "workflow" not in name):
    try:
        theirs = importlib.import_module(name)
    except ModuleNotFoundError:  # A path of a later version
        continue
    for each, value in vars(importlib.import_module("sortie" + name[9:])).items():
        real = getattr(theirs, each, None)
        if getattr(value, "__module__", "").startswith("sortie") and hasattr(real, "__qualname__"):
            homes |= {(real.__module__, real.__name__)} if real.__name__ == each else set()
print(json.dumps(sorted(home for home in homes if home[0].startswith("sagemaker."))))
"""
NO_TELEMETRY = {"SchemaVersion": "1.0", "SageMaker": {"PythonSDK": {"Modules": {"TelemetryOptOut": True}}}}
ACTS = re.compile("(Create|Update|Associate|Stop|BatchPut)(?!Bucket|Multipart)")
TIME_IN_A_NAME = re.compile(r"-(\d{4}(-\d\d){5}-\w+|\d{14}|\d{6}-\d{4})")

pytestmark = pytest.mark.slow


def comparable(value):
    """Without times, and without the defaults of the service's that the SDK spells out."""
    if isinstance(value, dict):
        return {
            comparable(key): "TIME" if key in ("StartTime", "EndTime", "Timestamp") else comparable(each)
            for key, each in value.items()
            if each not in ({}, [], "GZIP", {"DisableProfiler": True}) and each is not False
        }
    if isinstance(value, (list, tuple)):
        return [comparable(each) for each in value]
    return TIME_IN_A_NAME.sub("-TIME", value) if isinstance(value, str) else value


@pytest.fixture
def real_python(project, python, sdk_bin, bed):
    project.write("src/train.py", "")
    project.write("src/.gitignore", "generated.yaml\n")
    project.env["SAGEMAKER_USER_CONFIG_OVERRIDE"] = str(project.write("defaults.json", json.dumps(NO_TELEMETRY)))
    return lambda *words, **options: python(*words, interpreter=sdk_bin / "python", bed=bed, **options)


@pytest.fixture
def alike(project, real_python, bed):
    """Runs a script both ways, compares, and returns what Sortie's run did."""

    def outcome(words, scene):
        with Aws() as aws:
            aws.serve_in(bed)
            aws.s3.add_bucket("team")
            aws.sagemaker.page_size = 2
            scene(aws)
            reply = real_python(*words, "script.py", env=aws.env)
        assert not aws.invalid
        stored = aws.s3.under().items()
        return comparable(
            {
                "seen": dict(json.loads(line) for line in re.findall("^SEEN (.*)", reply.out, re.MULTILINE)),
                "sent": [
                    (call.operation, call.params) for call in aws.calls if ACTS.match(call.operation) and not call.error
                ],
                "code": {uri: sorted(files_in(body)) for uri, body in stored if uri.endswith("/sourcedir.tar.gz")},
                "lines": re.findall(r"transforming for [\w-]+", reply.out),
            }
        )

    def run(script, scene=lambda aws: None):
        project.write("script.py", PRELUDE + script)
        theirs, ours = outcome([], scene), outcome(["-m", "sortie"], scene)
        for name, seen in theirs["seen"].items():
            assert ours["seen"].get(name) == seen, name
        for our_call, their_call in zip(ours.get("sent", []), theirs.get("sent", []), strict=True):
            assert our_call == their_call, json.dumps([our_call, their_call], sort_keys=True)
        return ours, theirs

    return run


def requests(outcome, operation):
    return [request for name, request in outcome["sent"] if name == operation]


def test_a_job_is_what_the_estimator_holds_and_its_errors_are_botocores(alike):
    def scene(aws):
        aws.sagemaker.next_scripts = [[Step("Failed", reason="CapacityError: Unable to provision instances")]]
        aws.quotas.applied["ml.p4d.24xlarge for training job usage"] = 0
        rule = {"RuleConfigurationName": "DeadRelu", "RuleEvaluationStatus": "NoIssuesFound"}

        def judge(call):
            for job in aws.sagemaker.jobs.values():
                job.extra = {"DebugRuleEvaluationStatuses": [rule]}

        aws.before("DescribeTrainingJob", judge, times=None)

    ours, theirs = alike(ESTIMATORS, scene)

    jobs = {each["TrainingJobName"]: each["HyperParameters"] for each in requests(ours, "CreateTrainingJob")}
    assert (jobs["PyTorch"]["lr"], "more" in jobs["PyTorch"]) == ("0.2", False)
    assert jobs["Estimator"] == {"lr": "0.1", "more": "1"}
    assert jobs["groups"]["sagemaker_distribution_instance_groups"] == '["nets"]'
    generated = "s3://team/PyTorch/source/sourcedir.tar.gz"
    assert ours["code"][generated] == theirs["code"][generated] == [".gitignore", "generated.yaml", "train.py"]
    assert (ours["seen"]["taken"], ours["seen"]["quota"]) == ("ResourceInUse", "ResourceLimitExceeded")
    assert ours["seen"]["capacity"] == [True, "Failed", ["Completed", "Stopped"]]
    assert ours["seen"]["rules"][0]["RuleEvaluationStatus"] == "NoIssuesFound"


def test_a_model_trainer_without_code_has_the_sdks_defaults_and_request(alike):
    ours, _ = alike(TRAINERS)

    (request,) = requests(ours, "CreateTrainingJob")
    checkpoints = "s3://team/me/trainer-job/trainer-job-TIME/checkpoints"
    assert request["CheckpointConfig"] == {"S3Uri": checkpoints, "LocalPath": "/opt/ml/checkpoints"}
    assert "ContainerEntrypoint" not in request["AlgorithmSpecification"]


def test_a_tuner_sends_and_reads_what_the_sdks_does(alike):
    ours, theirs = alike(TUNERS)

    assert len(requests(ours, "CreateHyperParameterTuningJob")) == 2
    assert ours["code"] == theirs["code"]
    assert ours["seen"]["best"][1] == "first-003"


def test_a_transformer_sends_and_reads_what_the_sdks_does(alike):
    def scene(aws):
        aws.iam.add_role("SageMakerRole")
        aws.s3.put("s3://team/trained/output/model.tar.gz", archive_of({"model.pth": "1"}))

    ours, theirs = alike(TRANSFORMS, scene)

    assert [len(requests(ours, operation)) for operation in ("CreateModel", "CreateTransformJob")] == [3, 3]
    assert ours["lines"] == theirs["lines"]


def test_a_run_of_an_experiment_records_what_the_sdks_does(alike):
    ours, _ = alike(EXPERIMENTS)

    assert ["ExperimentConfig" in each for each in requests(ours, "CreateTrainingJob")] == [True, False]
    assert json.loads(ours["seen"]["table"])["loss - Count"]["0"] == 12


def test_images_for_serving_are_the_sdks(alike):
    ours, _ = alike(IMAGES)

    assert len(ours["seen"]) == 11


def test_each_name_imports_from_the_module_in_which_the_sdk_defines_it(project, real_python, aws, bed):
    aws.serve_in(bed)
    homes = json.loads(real_python("-c", PRELUDE + HOMES, env=aws.env).out.splitlines()[-1])
    project.write("imports.py", "".join(f"from {module} import {name}\n" for module, name in homes))

    assert real_python("-m", "sortie", "imports.py").err == ""
    assert ["sagemaker.local.local_session", "LocalSession"] in homes
