"""The results recorded from the real SDK, reached through the Python classes."""

import json
import os
import re
import runpy
import shutil
import tarfile
from io import BytesIO

import pytest
from sortie import InvalidJob, Session, debugger
from sortie.aws_batch.training_queue import TrainingQueue
from sortie.estimator import _TrainingJob
from sortie.huggingface import HuggingFace
from sortie.inputs import FileSystemInput, ShuffleConfig, TrainingInput
from sortie.instance_group import InstanceGroup
from sortie.pytorch import PyTorch, TrainingCompilerConfig
from support.engines import ROOT, shared
from support.training_jobs import archive_of, files_in

CLASSES = {"pytorch": PyTorch, "huggingface": HuggingFace}


def rows(name, keep=lambda row: True):
    path = ROOT.parent / "shared/cases" / name
    if not path.exists():
        return [pytest.param(None, marks=pytest.mark.skip(f"needs ../shared/cases/{name}"))]
    found = map(json.loads, path.read_text().splitlines())
    return [pytest.param(row, id=row["name"]) for row in found if keep(row)]


@pytest.fixture(scope="module")
def conform():
    """The functions by which the cases' own tool judges a result."""
    return runpy.run_path(str(shared("tools/conform")))


def collections(maps):
    return maps and [debugger.CollectionConfig(**each) for each in maps]


def channel(value):
    if isinstance(value, str):
        return value
    if "file_system_id" in value:
        return FileSystemInput(**value)
    if "s3_data" not in value:
        return {name: channel(each) for name, each in value.items()}
    shuffle = value.get("shuffle_config")
    return TrainingInput(**value | {"shuffle_config": shuffle and ShuffleConfig(**shuffle)})


def rule(value):
    if value.pop("kind", None) == "profiler":
        return debugger.ProfilerRule(**value)
    return debugger.Rule(**value | {"collections_to_save": collections(value.get("collections_to_save"))})


def hook(value):
    if isinstance(value, bool):
        return value
    return debugger.DebuggerHookConfig(**value | {"collection_configs": collections(value.get("collection_configs"))})


def profiler(value):
    detailed = value.get("profile_params")
    return debugger.ProfilerConfig(**value | {"profile_params": detailed and debugger.Profiler(**detailed)})


OBJECTS = {
    "inputs": channel,
    "instance_groups": lambda groups: [InstanceGroup(**each) for each in groups],
    "compiler_config": lambda value: TrainingCompilerConfig(**value),
    "debugger_hook_config": hook,
    "profiler_config": profiler,
    "tensorboard_output_config": lambda value: debugger.TensorBoardOutputConfig(**value),
    "rules": lambda values: [rule(dict(each)) for each in values],
}


def set_up(row, project, cloud):
    """The row's estimator, and its arguments of `fit`."""
    shutil.copytree(shared("cases/project"), project.project, dirs_exist_ok=True, copy_function=shutil.copyfile)
    if "sdk_config" in row:
        os.environ["SAGEMAKER_USER_CONFIG_OVERRIDE"] = str(project.write("../defaults", json.dumps(row["sdk_config"])))
    job = {
        key: value if value is None else OBJECTS.get(key, lambda same: same)(value) for key, value in row["job"].items()
    }
    os.environ["AWS_REGION"] = region = job.pop("region")
    for bucket in re.findall(r's3://([a-z0-9.-]+)|"DefaultS3Bucket": "([^"]+)', json.dumps(row)):
        cloud.s3.add_bucket("".join(bucket), region=region)
    of_fit = {key: job.pop(key, None) for key in ("inputs", "job_name", "experiment_config")}
    job = {key: value for key, value in job.items() if key not in ("wait", "logs", "queue")}
    return CLASSES[job.pop("framework", "pytorch")](**job), of_fit


def expect_refusal(row, conform, launch):
    with pytest.raises(InvalidJob) as refusal:
        launch()
    findings = [finding._asdict() for finding in refusal.value.findings]
    conform["expect_finding"]({"findings": findings}, "error", row["rejected"]["keys"])


def less_unasked_debugger(request, row):
    """The one way in which an estimator's request differs from the SDK's."""
    job, defaults = row["job"], json.dumps(row.get("sdk_config"))
    kinds = {rule.get("kind", "debugger") for rule in job.get("rules") or ()}
    request = dict(request)
    if job.get("debugger_hook_config") is None and "debugger" not in kinds and "DebugHookConfig" not in defaults:
        request.pop("DebugHookConfig", None)
    names_profiler = any(job.get(key) is not None for key in ("profiler_config", "disable_profiler"))
    if not (names_profiler or "profiler" in kinds or "DisableProfiler" in defaults):
        request["ProfilerConfig"] = {"DisableProfiler": True}
    return request


def uploaded_files(cloud):
    archives = [body for uri, body in cloud.s3.under().items() if uri.endswith("/sourcedir.tar.gz")]
    if not archives:
        return []
    with tarfile.open(fileobj=BytesIO(archives[0])) as archive:
        return sorted(member.name for member in archive if not member.isdir())


@pytest.mark.filterwarnings("ignore:train_.* is now called")
@pytest.mark.parametrize("row", rows("estimator.jsonl", lambda row: row["name"] != "key-unknown"))
def test_fit_sends_what_the_sdk_does(row, project, cloud, conform):
    estimator, of_fit = set_up(row, project, cloud)
    if "rejected" in row:
        expect_refusal(row, conform, lambda: estimator.fit(wait=False, **of_fit))
        assert not cloud.sagemaker.jobs
        assert not cloud.s3.under()
        return
    for warning in row.get("warnings", []):
        conform["expect_finding"](estimator.plan(**of_fit), "warning", warning["keys"])

    estimator.fit(wait=False, **of_fit)

    assert estimator.latest_training_job.name == cloud.sagemaker.job.name
    if "request" in row:
        recorded = less_unasked_debugger(row["request"], row)
        conform["expect_same"](*map(conform["canonical"], (cloud.sagemaker.job.request, recorded)), "request")
        assert uploaded_files(cloud) == row["archive"]


@pytest.mark.parametrize("row", rows("estimator.jsonl", lambda row: row["name"] == "key-unknown"))
def test_an_unknown_keyword_only_warns(row, project, cloud):
    with pytest.warns(UserWarning, match="hyperparamters .* did you mean hyperparameters"):
        estimator, of_fit = set_up(row, project, cloud)
    estimator.fit(wait=False, **of_fit)
    assert cloud.sagemaker.job.name == of_fit["job_name"]


@pytest.mark.parametrize("row", rows("queue.jsonl", lambda row: "name" in row["job"]["queue"]))
def test_a_queue_is_sent_what_the_sdk_does(row, project, cloud, conform):
    estimator, of_fit = set_up(row, project, cloud)
    queue = row["job"]["queue"]
    cloud.batch.add_queue(queue["name"].rpartition("/")[2], fair_share="share" in queue)
    timeout = {"attemptDurationSeconds": queue["timeout"]} if "timeout" in queue else None
    settings = {"retry_config": queue.get("retry"), "priority": queue.get("priority"), "tags": queue.get("tags")}

    def submit():
        TrainingQueue(queue["name"]).submit(
            estimator, share_identifier=queue.get("share"), timeout=timeout, **settings, **of_fit
        )

    if "rejected" in row:
        expect_refusal(row, conform, submit)
        return
    submit()
    sent, recorded = dict(cloud.calls_to("SubmitServiceJob")[0].params), dict(row["request"])
    del sent["clientToken"]
    sent["serviceRequestPayload"] = conform["canonical"](json.loads(sent["serviceRequestPayload"]))
    recorded["serviceRequestPayload"] = conform["canonical"](
        less_unasked_debugger(recorded["serviceRequestPayload"], row)
    )
    conform["expect_same"](sent, recorded, "request")


def add_described_job(row, cloud):
    described = row["describe"]
    request = described | {"Tags": row.get("tags", [])}
    cloud.sagemaker.add_job(described["TrainingJobName"], [described["SecondaryStatus"]], **request).extra = described
    return described["TrainingJobName"]


@pytest.mark.parametrize("row", rows("lifecycle.jsonl", lambda row: row["action"] == "attach"))
def test_attach_restores_what_the_sdk_does(row, cloud):
    name = add_described_job(row, cloud)
    if "rejected" in row:
        with pytest.raises(InvalidJob, match="tensorflow-training"):
            CLASSES[row["framework"]].attach(name)
        return

    estimator = CLASSES[row["framework"]].attach(name)

    if "accepted" in row:
        assert estimator._hyperparameters["model"] == "bert-base"
        return
    fields = row["fields"] | row.get("also", {})
    assert estimator._hyperparameters == fields.pop("hyperparameters")
    assert {key: getattr(estimator, key) for key in fields} == fields
    assert estimator.image_uri == fields.get("image_uri")
    assert estimator.latest_training_job.name == name


@pytest.mark.parametrize("row", rows("lifecycle.jsonl", lambda row: row["action"] == "stop"))
def test_stop_sends_what_the_sdk_does(row, cloud):
    _TrainingJob(Session(), add_described_job(row, cloud)).stop()

    assert [call.params for call in cloud.calls_to("StopTrainingJob")] == [row["requests"]["StopTrainingJob"]]


@pytest.mark.parametrize("row", rows("lifecycle.jsonl", lambda row: row["action"] == "deploy"))
def test_deploy_sends_what_the_sdk_does(row, project, cloud):
    estimator, of_fit = set_up(row, project, cloud)
    estimator.fit(**of_fit)
    for uri, files in row["objects"].items():
        if uri.endswith("/sourcedir.tar.gz"):
            assert sorted(files_in(cloud.s3.get(uri))) == files
        else:
            cloud.s3.put(uri, archive_of(dict.fromkeys(files, "trained")))
    before = cloud.s3.under()
    deployer = estimator.create_model(**row["create_model"]) if "create_model" in row else estimator

    if "rejected" in row:
        with pytest.raises(InvalidJob, match="(?i)" + row["rejected"].removesuffix(".")):
            deployer.deploy(**row["deploy"])
    else:
        assert deployer.deploy(**row["deploy"]).endpoint_name == row["deploy"]["endpoint_name"]

    sent = [(call.operation, call.params) for call in cloud.calls if re.match("Create(Model|Endpoint)", call.operation)]
    assert sent == list(row.get("requests", {}).items())
    uploads = {uri: sorted(files_in(body)) for uri, body in cloud.s3.under().items() if before.get(uri) != body}
    assert uploads == row.get("uploads", {})


@pytest.mark.parametrize("name", ["estimator.jsonl", "lifecycle.jsonl"])
def test_no_row_is_left_out(name):
    driven = [
        case.values[0]
        for test in globals().values()
        for mark in getattr(test, "pytestmark", ())
        if mark.args[0] == "row"
        for case in mark.args[1]
    ]
    recorded = [json.loads(line) for line in shared(f"cases/{name}").read_text().splitlines()]
    assert [row["name"] for row in recorded if row not in driven] == []
