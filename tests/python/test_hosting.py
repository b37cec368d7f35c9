"""Models and predictors. tests/e2e/hosting has the rules behind them, and test_scripts.py the SDK beside them."""

import contextlib
import io

import pytest
from sortie import InvalidJob, Model, Predictor, SortieError
from sortie.deserializers import CSVDeserializer, JSONDeserializer
from sortie.estimator import Estimator
from sortie.exceptions import NotSupported
from sortie.pytorch import PyTorch, PyTorchModel, PyTorchPredictor
from sortie.serializers import CSVSerializer, JSONSerializer
from support.training_jobs import IMAGE, archive_of, files_in


def trained(estimator, cloud):
    estimator.fit()
    cloud.s3.put(estimator.model_data, archive_of({"model.pth": "weights"}))
    return estimator


def container(cloud):
    return cloud.calls_to("CreateModel")[-1].params["PrimaryContainer"]


def test_a_predictor_calls_its_endpoint_and_deletes_it_and_then_its_model(cloud, usual):
    predictor = trained(PyTorch(**usual), cloud).deploy(1, "ml.m5.large", JSONSerializer(), JSONDeserializer())

    assert isinstance(predictor, PyTorchPredictor)
    assert predictor.predict({"text": "café ${x}"}) == {"text": "café ${x}"}
    predictor.serializer, predictor.deserializer = CSVSerializer(), CSVDeserializer()
    assert predictor.predict([[1, "two\nlines"], [3, "a,b"]]) == [["1", "two\nlines"], ["3", "a,b"]]

    predictor.delete_endpoint()
    predictor.delete_model()
    assert cloud.sagemaker.hosted() == {}
    with pytest.raises(SortieError, match="not found"):
        predictor.predict([1])


def test_an_attached_job_deploys_and_the_command_line_deletes_it(project, cloud, usual):
    name = trained(PyTorch(**usual), cloud).latest_training_job.name
    project("clean", "--all", check=True)

    PyTorch.attach(name).deploy(1, "ml.m5.large")

    assert sorted(files_in(cloud.s3.get(container(cloud)["ModelDataUrl"]))) == ["code/train.py", "model.pth"]
    assert container(cloud)["Image"].endswith("/pytorch-inference:2.5.1-cpu-py311")
    project("deploy", name, "--delete", check=True)
    assert cloud.sagemaker.hosted() == {}


def test_a_generic_estimator_serves_its_own_image_and_its_model_as_it_lies(cloud):
    network = {"subnets": ["subnet-1"], "security_group_ids": ["sg-1"]}
    estimator = trained(Estimator(IMAGE, cloud.role, 1, "ml.m5.large", entry_point="train.py", **network), cloud)

    predictor = estimator.deploy(1, "ml.m5.large", vpc_config_override=None)

    assert container(cloud) == {"Image": IMAGE, "Environment": {}, "ModelDataUrl": estimator.model_data}
    assert "VpcConfig" not in cloud.calls_to("CreateModel")[0].params
    assert predictor.predict(b"\xff\x00") == b"\xff\x00"
    with pytest.raises(TypeError, match="give the predictor a serializer"):
        predictor.predict([1])


def test_a_model_is_changed_after_it_is_made_and_deployed_twice_under_two_names(project, cloud):
    project.write("weights/model.pth", "weights")
    model = PyTorchModel("weights", cloud.role, "train.py", "2.5.1")
    model.env["LEVEL"] = "2"
    planned = model.plan(1, "ml.m5.large")["requests"]["CreateModel"]["PrimaryContainer"]
    assert cloud.sagemaker.hosted() == {}

    endpoints = [model.deploy(1, "ml.m5.large").endpoint_name for _ in range(2)]

    assert cloud.sagemaker.hosted()["Model"] == endpoints
    assert container(cloud)["Environment"] == planned["Environment"]
    assert planned["Environment"]["LEVEL"] == "2"
    assert sorted(files_in(cloud.s3.get(model.repacked_model_data))) == ["code/train.py", "model.pth"]
    model.delete_model()
    assert cloud.sagemaker.hosted()["Model"] == endpoints[:1]


def test_an_endpoint_that_fails_raises_its_reason_and_is_gone(cloud):
    cloud.sagemaker.endpoint_script = ["Failed"]

    with pytest.raises(SortieError, match="ping health check"):
        Model(IMAGE, role=cloud.role).deploy(1, "ml.m5.large")

    assert cloud.sagemaker.hosted() == {}


def test_an_exception_in_the_script_while_it_deploys_leaves_nothing(cloud):
    class Impatient(io.StringIO):
        """Ends the script as its handler of SIGTERM, or a time limit, would."""

        def write(self, text):
            if "waiting for it to serve" in text:
                raise SystemExit

    cloud.sagemaker.endpoint_script = ["Creating"]
    cloud.before("DeleteEndpoint", lambda call: cloud.sagemaker.scripts_of_endpoints.update(live=["InService"]))

    with contextlib.redirect_stderr(Impatient()), pytest.raises(SystemExit):
        Model(IMAGE, role=cloud.role).deploy(1, "ml.m5.large", endpoint_name="live")

    assert cloud.count("CreateEndpoint") == 1
    assert cloud.sagemaker.hosted() == {}


def test_an_endpoint_whose_configuration_is_gone_is_still_deleted(cloud):
    Model(IMAGE, role=cloud.role).deploy(1, "ml.m5.large", endpoint_name="live")
    cloud.sagemaker.endpoint_configs.clear()

    with pytest.raises(SortieError, match="Could not find endpoint configuration"):
        Predictor("live").delete_endpoint()

    assert not cloud.sagemaker.endpoints


def test_what_would_change_the_endpoint_is_never_dropped_in_silence(cloud):
    model = Model(IMAGE, role=cloud.role)

    with pytest.raises(NotSupported, match="async_inference_config in deploy"):
        model.deploy(1, "ml.m5.large", async_inference_config=object(), data_capture_config=None)
    with pytest.raises(TypeError, match="no keyword entrypoint"):
        Model(IMAGE, entrypoint="serve.py")
    with pytest.warns(UserWarning, match="instance_typ is not"), pytest.raises(InvalidJob, match="an instance type"):
        model.deploy(1, instance_typ="ml.m5.large")
    assert not cloud.calls


def test_a_model_ships_what_git_ignores_but_no_key_file(project, cloud):
    for name, text in {"serve.py": "", "labels.json": "", ".env": "", ".gitignore": "labels.json\n.env\n"}.items():
        project.write(f"src/{name}", text)
    cloud.s3.put("s3://team/model.tar.gz", archive_of({"model.pth": "weights"}))
    model = PyTorchModel("s3://team/model.tar.gz", cloud.role, "serve.py", "2.5.1", source_dir="src")

    packed = cloud.s3.get(model.prepare_container_def("ml.m5.large")["ModelDataUrl"])

    assert sorted(files_in(packed)) == ["code/.gitignore", "code/labels.json", "code/serve.py", "model.pth"]
