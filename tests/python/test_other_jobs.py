"""Tuning jobs, transform jobs and experiments when things go wrong, and during a trial."""

import pickle
from datetime import UTC, datetime

import pytest
from beds.aws.training_job import Step
from botocore.exceptions import ClientError
from sortie import InvalidJob, Model, Session, SortieError, _launch
from sortie.core.resources import TrainingJob
from sortie.exceptions import CapacityError, NotSupported, UnexpectedStatusException
from sortie.experiments import Run
from sortie.pytorch import PyTorch
from sortie.transformer import Transformer
from sortie.tuner import HyperparameterTuner, IntegerParameter
from support.training_jobs import IMAGE, ROLE, archive_of

METRICS = [{"Name": "loss", "Regex": r"loss=(\S+)"}]


def tuner_of(usual, **keywords):
    return HyperparameterTuner(
        PyTorch(**usual | keywords), "loss", {"layers": IntegerParameter(1, 3)}, METRICS, max_jobs=4
    )


def transformer_of():
    return Model(IMAGE, role=ROLE, name="own").transformer(1, "ml.m5.large")


STARTS = {
    "tuner": lambda usual: tuner_of(usual).fit(),
    "transform": lambda usual: Transformer("own", 1, "ml.m5.large").transform("s3://team/rows"),
    "a model's transformer": lambda usual: transformer_of(),
    "an estimator's transformer": lambda usual: PyTorch(**usual).transformer(1, "ml.m5.large"),
    "create_model": lambda usual: Session().create_model("own", ROLE, IMAGE),
    "the best model": lambda usual: tuner_of(usual).deploy(1, "ml.m5.large"),
}


@pytest.mark.parametrize("trial", [{"on": "local"}, {"export": "job.yaml"}, {"overrides": ["backend=local"]}], ids=str)
@pytest.mark.parametrize("start", STARTS.values(), ids=STARTS)
def test_a_trial_starts_nothing_on_aws(cloud, usual, monkeypatch, start, trial):
    monkeypatch.setattr(_launch, "redirection", _launch.Redirection(**trial))

    with pytest.raises(NotSupported, match="under --"):
        start(usual)
    assert not cloud.calls


def test_a_mistyped_target_is_not_taken_for_aws(cloud, monkeypatch):
    monkeypatch.setattr(_launch.redirection, "on", "lcoal")

    with pytest.raises(InvalidJob, match="did you mean local"):
        Model(IMAGE, role=ROLE).deploy(1, "ml.m5.large")
    assert not cloud.calls


@pytest.mark.parametrize("is_given", [False, True])
def test_a_sessions_client_starts_nothing_in_a_trial(cloud, monkeypatch, is_given):
    monkeypatch.setattr(_launch.redirection, "on", "local")
    session = Session(sagemaker_client=cloud.client("sagemaker") if is_given else None)
    session.boto_session = cloud  # It has `client`, as boto3's has.

    with pytest.raises(NotSupported, match="CreateEndpoint under --on local"):
        session.sagemaker_client.create_endpoint(EndpointName="a", EndpointConfigName="a")
    assert session.sagemaker_client.list_training_jobs()["TrainingJobSummaries"] == []


def test_a_run_in_a_trial_trains_here_and_has_its_metrics(project, cloud, usual, monkeypatch):
    monkeypatch.setattr(_launch.redirection, "on", "local")
    project.write("train.py", "print('loss=3')")
    estimator = PyTorch(**usual, metric_definitions=METRICS)

    with Run("cats") as run:
        run.log_metric("loss", 1)
        run.log_file("train.py")
        estimator.fit()
    with pytest.warns(UserWarning, match="is not updated"):
        Session().update_training_job(estimator.latest_training_job.name, resource_config={})

    assert estimator.training_job_analytics._rows() == [{"timestamp": 0, "metric_name": "loss", "value": 3}]
    assert not cloud.calls


@pytest.mark.parametrize("fault", ["drop_reply", "drop_request", "throttle"])
def test_a_tuning_job_or_a_transform_job_starts_once_whatever_is_lost(cloud, usual, fault):
    for operation in ("CreateHyperParameterTuningJob", "CreateModel", "CreateTransformJob"):
        getattr(cloud, fault)(operation)

    tuner_of(usual).fit()
    transformer_of().transform("s3://team/rows")

    assert len(cloud.sagemaker.tuning_jobs) == len(cloud.sagemaker.transform_jobs) == 1
    assert cloud.count("CreateTransformJob") == (1 if fault == "drop_reply" else 2)


def test_a_tuning_job_is_waited_for_and_its_failure_raised(cloud, usual):
    cloud.sagemaker.tuning_script = ["InProgress", "InProgress", "Failed"]
    tuner = tuner_of(usual)

    with pytest.raises(UnexpectedStatusException, match="No training job succeeded") as failure:
        tuner.fit()

    assert not isinstance(failure.value, CapacityError)
    with pytest.raises(ValueError, match="no best training job"):
        tuner.best_estimator()


def test_an_attached_tuner_deploys_its_best_model(cloud, usual):
    tuner_of(usual).fit(job_name="first")
    cloud.s3.put(f"s3://{cloud.default_bucket}/first-004/output/model.tar.gz", archive_of({"model.pth": "1"}))

    tuner = HyperparameterTuner.attach("first")
    predictor = tuner.deploy(1, "ml.m5.large")

    assert (type(predictor).__name__, predictor.endpoint_name, tuner.max_jobs) == ("PyTorchPredictor", "first-004", 4)
    assert tuner.best_estimator().hyperparameters()["_tuning_objective_metric"] == '"loss"'


def test_a_transform_job_is_stopped_and_shows_each_line_once(cloud, capsys):
    cloud.sagemaker.transform_script = ["InProgress"]
    transformer = transformer_of()
    transformer.transform("s3://team/rows", wait=False)

    with pytest.warns(UserWarning, match="was stopped"):
        transformer.stop_transform_job()

    assert capsys.readouterr().out.count("transforming for own-") == 1


def test_a_transform_jobs_log_is_shown_as_it_was_written(cloud, capsys):
    transformer = transformer_of()
    transformer.transform("s3://team/rows", job_name="rows", wait=False)
    cloud.cloudwatch.put("rows/i-1", "#015#033[1mloss:#0110.5 #012", group="/aws/sagemaker/TransformJobs")

    transformer.wait()

    assert "\r\x1b[1mloss:\t0.5 #012\n" in capsys.readouterr().out


def test_a_tuner_uploads_nothing_for_a_job_that_it_cannot_tune(cloud, usual):
    with pytest.raises(InvalidJob, match=r"tuner\.needs-toolkit"):
        tuner_of(usual, runner="sortie").fit()
    assert not cloud.s3.under()


def test_a_tuners_jobs_share_the_cap_on_cost(cloud, usual):
    priced = {"max_cost": 40, "price_per_hour": 1}

    tuner_of(usual, **priced).fit(job_name="capped")

    limit = cloud.sagemaker.tuning_jobs["capped"]["TrainingJobDefinition"]["StoppingCondition"]["MaxRuntimeInSeconds"]
    assert 9 * 3600 < limit <= 10 * 3600


def test_a_tuning_job_goes_where_the_overrides_send_its_code(cloud, usual, monkeypatch):
    monkeypatch.setattr(_launch.redirection, "overrides", ["region=eu-west-1"])

    tuner_of(usual).fit()

    assert {call.region for call in cloud.calls if "Tuning" in call.operation} == {"eu-west-1"}


def test_a_model_of_the_same_name_is_taken_only_if_it_is_the_same(cloud):
    Session().create_model("own", ROLE, IMAGE)
    Session().create_model("own", ROLE, IMAGE)

    with pytest.raises(ClientError, match="already existing"):
        Session().create_model("own", ROLE, IMAGE + "0")


def test_a_refusal_stays_a_client_error_in_another_process(cloud):
    with pytest.raises(SortieError) as refusal:
        Session().describe_tuning_job("absent")

    copy = pickle.loads(pickle.dumps(refusal.value))
    assert isinstance(copy, ClientError)
    assert (copy.response["Error"]["Code"], str(copy)) == ("ResourceNotFound", str(refusal.value))


def test_version_3s_training_job_is_found_listed_and_waited_for(cloud):
    cloud.sagemaker.page_size = 1
    for name in ("cats-1", "dogs-1", "cats-2"):
        cloud.sagemaker.add_job(name, ["Training", "Training", Step("Completed")], HyperParameters={"a_b": "1"})

    jobs = list(TrainingJob.get_all(name_contains="cats", creation_time_after=datetime(2020, 1, 1, tzinfo=UTC)))
    job = TrainingJob.get(jobs[-1].get_name())
    job.wait()

    assert [each.training_job_name for each in jobs] == ["cats-1", "cats-2"]
    assert (job.training_job_status, job.failure_reason, job.hyper_parameters) == ("Completed", None, {"a_b": "1"})
    assert job.model_artifacts.s3_model_artifacts == "s3://results/cats-2/output/model.tar.gz"
    assert job.creation_time < datetime.now(UTC)
