"""The request, and the mistakes that are found before one is sent. No server is involved."""

import json
import re

import pytest
from support.training_jobs import IMAGE, ROLE, channels, found, job_file, plan, uri_of

BUCKET = "s3://sagemaker-us-west-2-123456789012"
VPC = {"subnets": ["subnet-0a"], "security_group_ids": ["sg-0a"]}
GROUPS = {
    "instance_type": None,
    "instance_groups": [
        {"instance_group_name": "data", "instance_type": "ml.c5.xlarge", "instance_count": 2},
        {"instance_group_name": "gpu", "instance_type": "ml.g5.xlarge"},
    ],
}
COMPILER = {"framework_version": "1.13.1", "compiler_config": {}}


def model_parallel(parameters):
    library = {"modelparallel": {"enabled": True, "parameters": parameters}}
    return {"torch_distributed": {"enabled": True}, "smdistributed": library}


def test_a_plain_job_is_left_to_the_toolkit_without_debugger_or_profiler(sortie):
    planned = plan(sortie, job_name="trial", hyperparameters={"lr": 1e-5, "model": "vit"})

    assert planned["findings"] == []
    assert planned["runner"]["name"] == "toolkit"
    assert planned["request"] == {
        "TrainingJobName": "trial",
        "RoleArn": ROLE,
        "AlgorithmSpecification": {
            "TrainingImage": "763104351884.dkr.ecr.us-west-2.amazonaws.com/pytorch-training:2.5.1-gpu-py311",
            "TrainingInputMode": "File",
            "EnableSageMakerMetricsTimeSeries": True,
        },
        "ResourceConfig": {"InstanceType": "ml.g5.xlarge", "InstanceCount": 1, "VolumeSizeInGB": 30},
        "StoppingCondition": {"MaxRuntimeInSeconds": 86400},
        "HyperParameters": {
            "sagemaker_submit_directory": f'"{BUCKET}/trial/source/sourcedir.tar.gz"',
            "sagemaker_program": '"train.py"',
            "sagemaker_container_log_level": "20",
            "sagemaker_job_name": '"trial"',
            "sagemaker_region": '"us-west-2"',
            "lr": "1e-05",
            "model": '"vit"',
        },
        "OutputDataConfig": {"S3OutputPath": f"{BUCKET}/"},
        "ProfilerConfig": {"DisableProfiler": True},
    }


def test_a_plan_loads_no_aws_library_and_marks_the_unknown_account(sortie):
    reply = sortie("plan", job_file(sortie, role="Trainer"), "--json", env={"LD_DEBUG": "files"}, check=True)

    loaded = re.findall(r"file=(\S+)", reply.err)
    assert any("libc.so" in name for name in loaded)
    assert [name for name in loaded if re.search("aws|curl|ssl", name.rpartition("/")[2])] == []
    assert reply.json["request"]["RoleArn"] == "arn:aws:iam::<account>:role/Trainer"
    assert reply.json["request"]["OutputDataConfig"]["S3OutputPath"] == "s3://sagemaker-us-west-2-<account>/"


@pytest.mark.parametrize(
    ("keys", "code", "key"),
    [
        ({"role": None}, "sagemaker.missing-key", "role"),
        ({"role": "arn:aws:iam::12:user/me"}, "sagemaker.bad-name", "role"),
        ({"region": None}, "aws.no-region", "region"),
        ({"instance_type": None}, "sagemaker.missing-key", "instance_type"),
        ({"job_name": "my_job"}, "sagemaker.bad-name", "job_name"),
        ({"framework_version": None}, "image.no-version", "framework_version"),
        ({"output_path": "results/"}, "sagemaker.bad-location", "output_path"),
        ({"tags": {"sets": "a,b"}}, "sagemaker.bad-tag", "tags.sets"),
        ({"max_retry_attempts": 31}, "sagemaker.limit", "max_retry_attempts"),
        ({"container_arguments": ["x" * 257]}, "sagemaker.limit", "container_arguments[0]"),
        ({"max_wait": "2d"}, "spot.wait", "max_wait"),
        ({"use_spot_instances": True, "max_wait": "1h"}, "spot.wait-shorter-than-run", "max_wait"),
        ({"subnets": ["subnet-0a"]}, "sagemaker.no-vpc", "subnets"),
        ({"inputs": {"d": "gs://data"}}, "input.unreachable", "inputs.d"),
        ({"inputs": {"d": "nowhere"}}, "input.missing", "inputs.d"),
        ({"inputs": {"sortie": "s3://data/x"}, "runner": "sortie"}, "input.same-name", "inputs.sortie"),
        ({**GROUPS, "distribution": "mpi"}, "instance.bad-groups", "distribution"),
        ({**GROUPS, "keep_alive_period_in_seconds": 60}, "instance.no-warm-pool", "keep_alive_period_in_seconds"),
        ({"distribution": "smddp"}, "distribution.not-in-image", "distribution"),
        ({"distribution": "xla"}, "distribution.needs-compiler", "distribution"),
        ({**COMPILER, "distribution": "mpi"}, "compiler.unsupported", "distribution"),
        ({"disable_profiler": True, "profiler_config": {}}, "debugger.profiler-off", "profiler_config"),
        ({"runner": "sortie", "container_entry_point": ["sh"]}, "runner.cannot", "container_entry_point"),
        ({"runner": "sortie", "framework_version": "1.8.1", "py_version": "py36"}, "runner.old-python", "runner"),
        ({"secrets": ["TOKEN"], "enable_network_isolation": True}, "runner.cannot", "secrets"),
        ({"secrets": {"TOKEN": {"ssm": "a", "env": "B"}}}, "secret.two-sources", "secrets.TOKEN"),
        ({"backend": "local", "secrets": {"TOKEN": {"ssm": "a"}}}, "secret.not-honoured", "secrets.TOKEN"),
        ({"backend": "local", "model_uri": "s3://models/m.tar.gz"}, "job.not-honoured", "model_uri"),
    ],
)
def test_a_mistake_is_one_error_at_its_key(sortie, keys, code, key):
    assert found(plan(sortie, status=2, **keys), "error") == [(code, key)]


@pytest.mark.parametrize(
    ("keys", "code", "key"),
    [
        ({"use_spot_instances": True, "max_wait": 90000}, "spot.no-checkpoints", "checkpoint_s3_uri"),
        ({"checkpoint_local_path": "/opt/ml/state"}, "sagemaker.checkpoints-not-kept", "checkpoint_local_path"),
        ({"stop_grace": "10m"}, "sagemaker.stop-grace", "stop_grace"),
        ({"environment": {"NCCL_DEBUG": "INFO"}}, "toolkit.changes-variable", "environment.NCCL_DEBUG"),
        ({"pytorch_version": "2.1.0"}, "sagemaker.unused", "pytorch_version"),
        ({"volume_kms_key": "key"}, "sagemaker.own-disks", "volume_kms_key"),
        (
            {"volume_kms_key": "key", "instance_type": "ml.p6-b200.48xlarge", "framework_version": "2.8.0"},
            "sagemaker.own-disks",
            "volume_kms_key",
        ),
        ({"image_uri": IMAGE.replace("us-west-2", "eu-west-1")}, "image.other-region", "image_uri"),
        ({"framework_version": "1.3.1", "py_version": "py2"}, "image.python-2", "py_version"),
        ({**COMPILER, "instance_count": 2}, "compiler.slow", "instance_count"),
        (
            {"profiler_config": {"framework_profile_params": {}}},
            "debugger.deprecated",
            "profiler_config.framework_profile_params",
        ),
    ],
)
def test_a_doubtful_setting_is_one_warning_at_its_key(sortie, keys, code, key):
    assert found(plan(sortie, **keys), "warning") == [(code, key)]


def test_a_misspelt_key_of_the_estimator_is_told_its_file_line_and_right_name(sortie):
    (finding,) = plan(sortie, status=2, metric_defintions=[])["findings"]

    assert finding["file"] == "job.yaml"
    assert "metric_defintions" in (sortie.project / "job.yaml").read_text().splitlines()[finding["line"] - 1]
    assert finding["hint"] == "did you mean metric_definitions?"


def test_a_spot_job_without_checkpoints_is_told_that_it_may_lose_all(sortie):
    said = sortie("plan", job_file(sortie, use_spot_instances=True, max_wait=90000), check=True).err

    assert "warning: checkpoint_s3_uri: " in said
    assert "an interruption of a spot job loses all its progress" in said


def test_an_unknown_version_lists_the_newest_and_offers_an_image_of_ones_own(sortie):
    (finding,) = plan(sortie, status=2, framework_version="9.9")["findings"]

    assert "2.5.1" in finding["hint"]
    assert "image_uri" in finding["hint"]
    assert plan(sortie, framework_version="9.9", image_uri=IMAGE)["node"]["image"] == IMAGE


@pytest.mark.parametrize(
    ("keys", "start"),
    [
        ({}, "pytorch-training"),
        ({"image_uri": "registry.test:5000/team/my_net.v2:7"}, "my-net-v2"),
        ({"base_job_name": "b" * 60}, "b" * 36),
    ],
)
def test_a_generated_name_is_valid_and_keeps_its_suffix(sortie, keys, start):
    name = plan(sortie, **keys)["request"]["TrainingJobName"]

    assert re.fullmatch(rf"{start}-\d{{4}}(-\d\d){{5}}-[a-z0-9]{{6}}", name)
    assert len(name) <= 63


def test_the_defaults_files_are_the_weakest_layer_and_the_users_beats_the_administrators(sortie, tmp_path):
    def write(folder, training_job):
        (folder / "sagemaker").mkdir(parents=True)
        (folder / "sagemaker/config.yaml").write_text(json.dumps({"SageMaker": {"TrainingJob": training_job}}))

    tags = [{"Key": "site", "Value": "north"}, {"Key": "team", "Value": "all"}]
    write(tmp_path / "etc", {"RoleArn": ROLE + "Site", "Tags": tags, "EnableNetworkIsolation": True})
    write(tmp_path / "user/.config", {"RoleArn": ROLE + "Mine"})

    request = plan(sortie, role=None, tags={"team": "vision"}, enable_network_isolation=False)["request"]

    assert request["RoleArn"] == ROLE + "Mine"
    assert request["Tags"] == [{"Key": "team", "Value": "vision"}, {"Key": "site", "Value": "north"}]
    assert "EnableNetworkIsolation" not in request


@pytest.mark.parametrize(("place", "code"), [("absent.yaml", "defaults.missing"), ("s3://b/c.yaml", "defaults.in-s3")])
def test_a_defaults_file_that_cannot_be_read_is_not_passed_over(sortie, place, code):
    sortie.env["SAGEMAKER_USER_CONFIG_OVERRIDE"] = place

    assert [each["code"] for each in plan(sortie, status=2)["findings"]] == [code]


@pytest.mark.parametrize(
    ("keys", "processor"),
    [
        ({"instance_type": "local"}, "cpu"),
        ({"instance_type": "local_gpu"}, "gpu"),
        ({"backend": "local", "local": {"container": True, "gpus": []}}, "cpu"),
    ],
)
def test_local_containers_run_the_image_that_the_version_names(sortie, keys, processor):
    planned = plan(sortie, **keys)

    assert planned["backend"] == "local"
    assert planned["node"]["image"].endswith(f"/pytorch-training:2.5.1-{processor}-py311")


@pytest.mark.parametrize("runner", ["toolkit", "sortie"])
def test_model_parallel_parameters_may_be_a_json_file(sortie, runner):
    sortie.write("smp.json", '{"tensor_parallel_degree": 2}')

    planned = plan(sortie, runner=runner, framework_version="2.4.1", distribution=model_parallel("smp.json"))

    assert planned["request"]["HyperParameters"]["mp_parameters"] == '{"tensor_parallel_degree": 2}'
    assert planned["node"]["args"] == ["--mp_parameters", "tensor_parallel_degree=2"]


def test_a_missing_file_of_model_parallel_parameters_is_an_error(sortie):
    planned = plan(sortie, status=2, framework_version="2.4.1", distribution=model_parallel("smp.json"))

    assert found(planned, "error") == [("job.missing-file", "distribution.smdistributed.modelparallel.parameters")]


def test_an_empty_file_of_model_parallel_parameters_is_an_error(sortie):
    sortie.write("smp.json", "")

    planned = plan(sortie, status=2, framework_version="2.4.1", distribution=model_parallel("smp.json"))

    assert found(planned, "error") == [("job.empty-file", "distribution.smdistributed.modelparallel.parameters")]


def test_instance_groups_count_all_nodes_and_take_the_gpu_image(sortie):
    node = plan(sortie, **GROUPS)["node"]

    assert node["count"] == 3
    assert node["image"].endswith("-gpu-py311")


def test_a_model_is_a_channel_with_a_path(sortie):
    planned = plan(sortie, model_uri="s3://models/m.tar.gz", hyperparameters={"start": "${paths.inputs.model}"})

    assert uri_of(channels(planned["request"])["model"]) == "s3://models/m.tar.gz"
    assert planned["node"]["args"] == ["--start", "/opt/ml/input/data/model"]


def test_a_rule_gets_its_actions_and_the_address_of_its_own_source(sortie):
    sortie.write("rules/mine.py", "class Mine: ...")
    rule = {
        "name": "Mine",
        "image_uri": IMAGE,
        "rule_parameters": {"source_s3_uri": "rules/mine.py"},
        "actions": [{"name": "stoptraining"}, {"name": "email", "endpoint": "ada@example.com"}],
    }

    request = plan(sortie, job_name="trial", rules=[rule])["request"]

    parameters = request["DebugRuleConfigurations"][0]["RuleParameters"]
    assert re.fullmatch(rf"{BUCKET}/sortie-inputs/\w+/mine.py", parameters["source_s3_uri"])
    assert json.loads(parameters["action_json"].replace('\\"', '"')) == [
        {"name": "stoptraining", "training_job_prefix": "trial"},
        {"endpoint": "ada@example.com", "name": "email"},
    ]
    assert "DebugHookConfig" in request


def test_detailed_profiling_adds_its_processing_job(sortie):
    request = plan(sortie, profiler_config={"profile_params": {"cpu_profiling_duration": 60}})["request"]

    (rule,) = request["ProfilerRuleConfigurations"]
    assert rule["RuleConfigurationName"].startswith("DetailedProfilerProcessingJobConfig-")
    assert (rule["InstanceType"], rule["VolumeSizeInGB"]) == ("ml.m5.4xlarge", 128)
    assert request["ProfilerConfig"]["ProfilingParameters"] == {
        "CPUProfilingDuration": "60",
        "SMPFileRotationSecs": "600",
    }


def test_framework_profiling_is_spelled_as_the_sdk_spells_it(sortie):
    profile = {"python_profiling_config": {"start_step": 3}, "dataloader_profiling_config": {}}

    planned = plan(sortie, framework_version="1.13.1", profiler_config={"framework_profile_params": profile})

    assert planned["request"]["ProfilerConfig"]["ProfilingParameters"] == {
        "LocalPath": "/opt/ml/output/profiler",
        "RotateMaxFileSizeInBytes": "10485760",
        "RotateFileCloseIntervalInSeconds": "60",
        "FileOpenFailThreshold": "50",
        "DataloaderProfilingConfig": '{"StartStep": 7, "NumSteps": 1, "MetricsRegex": ".*", }',
        "PythonProfilingConfig": (
            '{"StartStep": 3, "NumSteps": 1, "ProfilerName": "cprofile", "cProfileTimer": "total_time", }'
        ),
    }


def test_a_file_system_is_planned_inside_its_vpc(sortie):
    data = {"file_system_id": "fs-0a1b2c3d", "file_system_type": "EFS", "directory_path": "/data"}

    assert found(plan(sortie, status=2, inputs={"d": data}), "error") == [("sagemaker.no-vpc", "inputs.d")]
    source = channels(plan(sortie, inputs={"d": data}, **VPC)["request"])["d"]["DataSource"]["FileSystemDataSource"]
    assert source["FileSystemAccessMode"] == "ro"
