"""What scripts do with an estimator, beyond the recorded cases."""

import json
import signal
import threading

import pytest
from beds.aws.training_job import Step
from sortie import InvalidJob, JobFailed, _keys
from sortie.aws_batch.training_queue import TrainingQueue
from sortie.estimator import Estimator, EstimatorBase
from sortie.modules import configs
from sortie.modules.distributed import Torchrun
from sortie.modules.train import ModelTrainer
from sortie.pytorch import PyTorch
from support.training_jobs import files_in
from support.waiting import wait_until

IMAGE = "123456789012.dkr.ecr.us-west-2.amazonaws.com/trainer:1"


def test_every_typed_keyword_is_a_job_key_and_has_its_default(project):
    estimator = PyTorch()

    assert EstimatorBase.__annotations__.keys() - _keys.table().keys() == {"_framework", "_model_class"}
    for name, annotation in EstimatorBase.__annotations__.items():
        if annotation in ("int", "bool", "str"):
            assert type(getattr(estimator, name)).__name__ == annotation, name
    assert (estimator.volume_size, estimator.max_run, estimator.role) == (30, 86400, None)


def test_attributes_set_after_construction_are_sent(cloud, usual):
    estimator = PyTorch(**usual, hyperparameters={"epochs": 1}, train_volume_size=None)
    estimator.instance_count = 2
    estimator.set_hyperparameters(model="bert")
    assert estimator.hyperparameters() == {"epochs": "1", "model": '"bert"'}

    estimator.fit(wait=False)

    request = cloud.sagemaker.job.request
    assert request["ResourceConfig"]["InstanceCount"] == 2
    assert estimator.hyperparameters() == request["HyperParameters"]
    assert estimator.output_path == f"s3://{cloud.default_bucket}/"
    assert estimator.training_image_uri() == request["AlgorithmSpecification"]["TrainingImage"]
    assert estimator.model_data == f"{cloud.sagemaker.job.output_uri}/model.tar.gz"


def test_values_are_literal(cloud, usual):
    texts = ["${HOME}", r"\${a}", r"\\${oc.env:HOME}", "${", "a\\", "???", "\U0001f680", "null", "${job_name}"]
    values = {f"v{index}": text for index, text in enumerate(texts)} | {"nothing": None, "nested": {"a": ["${b}"]}}

    sent = PyTorch(**usual, hyperparameters=values).plan()["request"]["HyperParameters"]

    assert {name: json.loads(sent[name]) for name in values} == values


def test_a_keyword_of_fit_in_the_constructor_is_ignored_as_in_the_sdk(usual):
    with pytest.warns(UserWarning, match=r"job_name .* give it to fit\(\)") as caught:
        estimator = PyTorch(**usual, job_name="fixed")

    assert caught[0].filename == __file__
    assert estimator.plan()["name"].startswith("pytorch-training-")


@pytest.mark.filterwarnings("ignore:.* is not a keyword")
def test_keywords_that_the_sdk_drops_and_public_scripts_pass_stop_no_job(usual):
    dropped = {
        "env": {"A": "b"},
        "model_dir": "/opt/ml/model",
        "wait": False,
        "distributions": {},
        "datasets_version": "1",
    }

    for distribution in (None, {"torch_distributed": {"enabled": True}}):
        keywords = usual | dropped | {"instance_type": "ml.g5.12xlarge", "distribution": distribution}
        assert "Environment" not in PyTorch(**keywords, processes_per_host=2).plan()["request"]


def test_an_old_name_wins_over_the_current_one(usual):
    with pytest.warns(FutureWarning, match="train_instance_type is now called instance_type"):
        assert PyTorch(train_instance_type="ml.c5.xlarge", **usual).instance_type == "ml.c5.xlarge"


def test_fit_shows_the_log_and_raises_for_a_failure_but_not_for_a_stop(cloud, usual, capsys):
    cloud.sagemaker.next_scripts = [[Step("Failed", reason="AlgorithmError: no data", logs=["epoch 1"])], ["Stopped"]]
    estimator = PyTorch(**usual)

    with pytest.raises(JobFailed, match="AlgorithmError: no data"):
        estimator.fit()
    assert "epoch 1" in capsys.readouterr().out
    with pytest.warns(UserWarning, match="was stopped"):
        estimator.fit(logs=False)

    assert [job.describe()["TrainingJobStatus"] for job in estimator.jobs] == ["Failed", "Stopped"]


def test_after_ctrl_c_the_job_goes_on_and_the_estimator_can_stop_it(cloud, usual):
    cloud.sagemaker.script = ["Training"]
    estimator = PyTorch(**usual)

    def press_ctrl_c():
        wait_until(lambda: cloud.count("DescribeLogStreams"), "the job to be followed")
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=press_ctrl_c, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        estimator.fit()
    assert cloud.sagemaker.job.status == "InProgress"

    estimator.latest_training_job.stop()
    assert cloud.count("StopTrainingJob") == 1


def test_an_attached_estimator_fits_again_with_the_same_request(cloud, usual):
    PyTorch(**usual, hyperparameters={"model": "bert"}, tags={"team": "a"}).fit(wait=False)
    first = cloud.sagemaker.job

    PyTorch.attach(first.name).fit(wait=False, job_name="again")

    expected = json.loads(json.dumps(first.request).replace(f'"{first.name}', '"again'))
    assert cloud.sagemaker.jobs["again"].request == expected
    with pytest.raises(InvalidJob, match="no job named absent"):
        PyTorch.attach("absent")


def test_a_queue_maps_lists_and_terminates(cloud):
    cloud.batch.add_queue("lab")
    cloud.sagemaker.script = ["Training"]
    queue = TrainingQueue("lab")
    estimator = Estimator(IMAGE, cloud.role, 1, "ml.m5.large", hyperparameters={"model": "bert"})

    jobs = queue.map(estimator, ["s3://data/a", "s3://data/b"], ["a", "b"], timeout={"attemptDurationSeconds": 600})
    wait_until(lambda: all(job.describe()["status"] == "RUNNING" for job in jobs), "both to run")

    assert {job.job_arn for job in queue.list_jobs()} == {job.job_arn for job in jobs}
    assert jobs[0].get_estimator().hyperparameters() == {"model": "bert"}
    queue.get_job("b").terminate()
    assert jobs[1].wait()["status"] == "FAILED"


def test_a_model_trainer_sends_its_settings(cloud):
    trainer = ModelTrainer(
        training_image=IMAGE,
        role=cloud.role,
        source_code=configs.SourceCode(source_dir=".", entry_script="train.py"),
        compute=configs.Compute("ml.g5.xlarge", 2, volume_size_in_gb=50, enable_managed_spot_training=True),
        distributed=Torchrun(),
        checkpoint_config=configs.CheckpointConfig("s3://team/checkpoints"),
        tags=[configs.Tag("team", "a")],
    )
    trainer.stopping_condition.max_wait_time_in_seconds = 7200
    sharded = configs.S3DataSource("S3Prefix", "s3://data/train", "ShardedByS3Key")

    trainer.train([configs.InputData("train", sharded), configs.InputData("test", "s3://data/test")], wait=False)

    request = cloud.sagemaker.jobs[trainer._latest_training_job.training_job_name].request
    assert request["ResourceConfig"] == {"InstanceType": "ml.g5.xlarge", "InstanceCount": 2, "VolumeSizeInGB": 50}
    assert request["StoppingCondition"] == {"MaxRuntimeInSeconds": 3600, "MaxWaitTimeInSeconds": 7200}
    assert request["Tags"] == [{"Key": "team", "Value": "a"}]
    sources = {each["ChannelName"]: each["DataSource"]["S3DataSource"] for each in request["InputDataConfig"]}
    assert sources["train"]["S3DataDistributionType"] == "ShardedByS3Key"
    assert sources["test"]["S3Uri"] == "s3://data/test"
    assert "ContainerEntrypoint" in request["AlgorithmSpecification"]
    job = trainer._latest_training_job
    job.wait(logs=False)
    assert job.training_job_status == "Completed"
    model = f"s3://{cloud.default_bucket}/trainer-job/{job.name}/output/model.tar.gz"
    assert job.model_artifacts.s3_model_artifacts == model
    with pytest.raises(TypeError, match="instance_typ"):
        configs.Compute(instance_typ="ml.g5.xlarge")


@pytest.mark.parametrize(("on", "limit"), [("sagemaker", 3600), ("local", None)])
def test_a_model_trainers_default_time_limit_holds_only_on_aws(project, monkeypatch, on, limit):
    monkeypatch.setattr("sortie._launch.redirection.on", on)

    assert ModelTrainer(training_image=IMAGE, role="Training").job_keys().get("max_run") == limit


def test_a_model_trainer_takes_a_recipe(project):
    compute = configs.Compute("ml.p5.48xlarge", 2)
    trainer = ModelTrainer.from_recipe("a/recipe", compute, {"run": {"name": "x"}}, role="Training")

    keys = trainer.job_keys()

    assert (keys["training_recipe"], keys["recipe_overrides"]) == ("a/recipe", {"run": {"name": "x"}})
    assert keys.keys() <= _keys.table().keys()


def shipped(cloud):
    (archive,) = (body for uri, body in cloud.s3.under().items() if uri.endswith("/sourcedir.tar.gz"))
    return sorted(name for name in files_in(archive) if not name.startswith(".sortie/"))


@pytest.fixture
def source(project):
    for name in ("train.py", "generated.yaml", ".env", "own.log", "__pycache__/a.pyc", ".git/HEAD"):
        project.write(f"src/{name}", "")
    project.write("src/.gitignore", "generated.yaml\n.env\n")
    project.write("src/.sortieignore", "own.log\n")


@pytest.mark.usefixtures("source")
def test_an_estimator_ships_what_git_ignores_but_no_key_file(cloud, usual, capsys):
    PyTorch(**usual, source_dir="src").fit(wait=False)

    assert shipped(cloud) == [".gitignore", ".sortieignore", "__pycache__/a.pyc", "generated.yaml", "train.py"]
    assert ".env" in capsys.readouterr().out


@pytest.mark.usefixtures("source")
def test_an_estimator_ships_a_key_file_that_dependencies_names(cloud, usual):
    PyTorch(**usual, source_dir="src", dependencies=["src/.env"]).fit(wait=False)

    assert ".env" in shipped(cloud)


@pytest.mark.usefixtures("source")
@pytest.mark.parametrize(
    ("own", "files"),
    [
        ({}, [".gitignore", ".sortieignore", "generated.yaml"]),
        ({"ignore_patterns": [".*", "*.yaml"]}, ["__pycache__/a.pyc"]),
    ],
)
def test_a_model_trainer_leaves_out_its_ignore_patterns(cloud, own, files):
    code = configs.SourceCode("src", entry_script="train.py", **own)

    ModelTrainer(training_image=IMAGE, role=cloud.role, source_code=code).train(wait=False)

    assert shipped(cloud) == [*files, "train.py"]


def test_a_file_of_defaults_wins_over_a_model_trainers_own(project, cloud):
    project.write("sortie.yaml", "{output_path: 's3://team/results', volume_size: 99}")
    project.write("values.yaml", "lr: 0.5")

    trainer = ModelTrainer(training_image=IMAGE, role=cloud.role, hyperparameters="values.yaml")

    assert (trainer.output_data_config.s3_output_path, trainer.compute.volume_size_in_gb) == ("s3://team/results", 99)
    assert trainer.hyperparameters == {"lr": 0.5}


@pytest.mark.parametrize("queued", [False, True])
def test_an_account_without_debugger_takes_a_plain_job(cloud, usual, queued):
    cloud.sagemaker.debugger_closed = True
    cloud.batch.add_queue("lab")

    if queued:
        assert TrainingQueue("lab").submit(PyTorch(**usual)).wait()["status"] == "SUCCEEDED"
    else:
        PyTorch(**usual).fit(logs=False)

    assert cloud.sagemaker.job.request["ProfilerConfig"] == {"DisableProfiler": True}
    assert "DebugHookConfig" not in cloud.sagemaker.job.request


@pytest.mark.slow
def test_a_model_trainers_command_finds_the_code_where_the_sdk_puts_it(project, python, aws, docker):
    aws.use_docker(docker, image=docker.base_image)
    project.write("src/args.yaml", "from: the channel\n")
    script = f"""
from sortie.train import ModelTrainer
from sortie.train.configs import SourceCode
code = SourceCode("src", command="cat /opt/ml/input/data/code/args.yaml")
ModelTrainer(training_image="{IMAGE}", role="{aws.role}", source_code=code).train()
"""

    assert "from: the channel" in python("-c", script, env=aws.env).out
