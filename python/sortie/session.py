"""The SDK's `Session`: whose credentials, which region and which bucket."""

from __future__ import annotations

import copy
import functools
import json
import os
import re
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sortie import _credentials, _launch, _places, _program
from sortie._service_job import ServiceJob
from sortie._shapes import Tags, tag_list, with_datetimes, without_datetimes
from sortie._training_job import TrainingJob
from sortie._values import given, plain
from sortie.exceptions import NotSupported, SortieError
from sortie.inputs import TrainingInput as TrainingInput

_ENCRYPTION_ARGUMENTS = {"ServerSideEncryption": "encryption", "SSEKMSKeyId": "kms_key"}
_SHOWS_PROGRESS = ("upload", "download", "deploy", "deploy-plan", "delete", "model-request", "stage")
_COSTS_MONEY = re.compile(r"Create\w*(Job|JobV2|Endpoint|InferenceComponent)|UpdateEndpoint|StartPipelineExecution")


class Session:
    """Without a boto3 session the program finds the region and credentials itself, and boto3 is not needed."""

    def __init__(
        self,
        boto_session: Any = None,
        sagemaker_client: Any = None,
        sagemaker_runtime_client: Any = None,
        sagemaker_featurestore_runtime_client: Any = None,
        default_bucket: str | None = None,
        settings: Any = None,
        sagemaker_metrics_client: Any = None,
        sagemaker_config: Mapping[str, Any] | None = None,
        default_bucket_prefix: str | None = None,
    ) -> None:
        if sagemaker_config:
            raise NotSupported("Session(sagemaker_config=...): name the file in SAGEMAKER_USER_CONFIG_OVERRIDE")
        self.config: dict[str, Any] | None = None
        self.settings = settings
        self._boto_session = boto_session
        self._bucket = default_bucket
        self._prefix = default_bucket_prefix
        self._clients = given(sagemaker=sagemaker_client, **{"sagemaker-runtime": sagemaker_runtime_client})
        self._own_place = given(region=getattr(getattr(sagemaker_client, "meta", None), "region_name", None))

    @property
    def given_boto_session(self) -> Any:
        """The script's own, or else boto3's default session if the script has set one up."""
        return self._boto_session or getattr(sys.modules.get("boto3"), "DEFAULT_SESSION", None)

    def place(self) -> dict[str, str]:
        """The job keys that say where AWS is."""
        return _credentials.place_of(self.given_boto_session) | self._own_place

    def at(self, place: Mapping[str, str]) -> Session:
        """The same credentials, with this `region` or `profile`."""
        other = copy.copy(self)
        other._own_place = self._own_place | dict(place)
        return other

    def job_keys(self) -> dict[str, Any]:
        """All that the session adds to a job."""
        bucket = given(default_bucket=self._bucket, default_bucket_prefix=self._prefix)
        return {"backend": "sagemaker", **self.place(), **bucket}

    def ask(self, operation: str, **arguments: Any) -> Any:
        """Runs one `sortie sdk` operation (src/compat/sdk/operations.cpp)."""
        here = _places.here()
        question = json.dumps(plain({"job": Session.job_keys(self), "place": str(here), **given(**arguments)}))
        progress = sys.stderr if operation in _SHOWS_PROGRESS else None
        try:
            return _program.ask(
                ["sdk", operation], stdin=question, boto_session=self.given_boto_session, progress=progress
            )
        except SortieError as error:
            at_the_call: dict[str, Any] = {"file": here.shown_file, "line": here.line}
            error.findings[:] = [each if each.file else each._replace(**at_the_call) for each in error.findings]
            raise

    def call(self, operation: str, request: Mapping[str, Any], service: str = "sagemaker") -> dict[str, Any]:
        """One call that may be sent twice. SageMaker's times are `datetime`s, both ways."""
        answer = self.ask("call", service=service, name=operation, input=without_datetimes(request))
        return dict(with_datetimes(answer) if service == "sagemaker" else answer)

    def pages(
        self, operation: str, request: Mapping[str, Any], items: str, service: str = "sagemaker"
    ) -> Iterator[Any]:
        token = "NextToken" if service == "sagemaker" else "nextToken"
        page: dict[str, Any] = {}
        while not page or page.get(token):
            page = {token: None} | self.call(operation, {**request, **given(**{token: page.get(token)})}, service)
            yield from page.get(items, ())

    def create(self, kind: str, request: Mapping[str, Any]) -> None:
        """SageMaker's `Create<kind>`, which takes effect once, whatever reply is lost."""
        _launch.redirection.require_aws(f"Create{kind}")
        self.ask("create", kind=kind, input=request)

    def defaults_for(self, kind: str) -> dict[str, Any]:
        """What the SDK's defaults files say of a `Model` or a `TransformJob`."""
        return dict(self.ask("defaults").get("SageMaker", {}).get(kind) or {})

    def configured(self, *keys: str) -> dict[str, Any]:
        """The `region`, and those of these job keys that a file of defaults gives to every job."""
        return given(**self.ask("settings", keys=keys))

    @functools.cached_property
    def boto_session(self) -> Any:
        import boto3

        return self.given_boto_session or boto3.Session(region_name=self.boto_region_name)

    @property
    def sagemaker_client(self) -> Any:
        """A boto3 client, for the script's own calls."""
        return self._client("sagemaker")

    @property
    def sagemaker_runtime_client(self) -> Any:
        return self._client("sagemaker-runtime")

    @property
    def boto_region_name(self) -> str | None:
        return self._settings.get("region")

    _region_name = boto_region_name  # Private in the SDK, and read by many a notebook.

    @property
    def default_bucket_prefix(self) -> str | None:
        return self._prefix or self._settings.get("default_bucket_prefix")

    @default_bucket_prefix.setter
    def default_bucket_prefix(self, prefix: str | None) -> None:
        self._prefix = prefix

    def default_bucket(self) -> str:
        """`sagemaker-REGION-ACCOUNT`, which is made if it is missing, unless the session or defaults name another."""
        return self._default_bucket

    def default_role(self) -> str | None:
        """The role that the defaults files give every job."""
        return self._settings.get("role")

    def account_id(self) -> str:
        return str(self.call("GetCallerIdentity", {}, "sts")["Account"])

    def expand_role(self, role: str) -> str:
        return role if "/" in role else str(self.call("GetRole", {"RoleName": role}, "iam")["Role"]["Arn"])

    def get_caller_identity_arn(self) -> str:
        return str(self.ask("caller")["arn"])

    def upload_data(
        self,
        path: str | os.PathLike[str],
        bucket: str | None = None,
        key_prefix: str = "data",
        callback: None = None,
        extra_args: Mapping[str, str] | None = None,
    ) -> str:
        """Uploads a file or a folder's content below the prefix, and returns the URI of the file or prefix."""
        if unknown := sorted({*(extra_args or {}), *(["callback"] if callback else [])} - {*_ENCRYPTION_ARGUMENTS}):
            raise NotSupported(f"{', '.join(unknown)} in an upload")
        options = {_ENCRYPTION_ARGUMENTS[name]: value for name, value in (extra_args or {}).items()}
        parts = [bucket] if bucket else [self.default_bucket(), self.default_bucket_prefix]
        uri = "s3://" + "/".join(part.strip("/") for part in (*parts, key_prefix) if part)
        return str(self.ask("upload", path=path, uri=uri, **options)["uri"])

    def upload_string_as_file_body(self, body: str, bucket: str, key: str, kms_key: str | None = None) -> str:
        return str(self.ask("write", text=body, uri=f"s3://{bucket}/{key}", kms_key=kms_key)["uri"])

    def download_data(
        self, path: str | os.PathLike[str], bucket: str, key_prefix: str = "", extra_args: None = None
    ) -> list[str]:
        """Downloads an object, or all below a prefix, into a folder. Returns the files."""
        if extra_args:
            raise NotSupported("extra_args in a download")
        return list(self.ask("download", path=path, uri=f"s3://{bucket}/{key_prefix}")["files"])

    def read_s3_file(self, bucket: str, key_prefix: str) -> str:
        return str(self.ask("read", uri=f"s3://{bucket}/{key_prefix}")["text"])

    def list_s3_files(self, bucket: str, key_prefix: str) -> list[str]:
        return list(self.ask("list", uri=f"s3://{bucket}/{key_prefix}")["keys"])

    def describe_training_job(self, job_name: str) -> dict[str, Any]:
        return TrainingJob(self, job_name).describe()

    def logs_for_job(self, job_name: str, wait: bool = False, poll: int = 10, log_type: str = "All") -> None:
        job = TrainingJob(self, job_name)
        if wait:
            job.wait(logs=log_type)
        else:
            print(job.run.logs(), end="")

    def wait_for_job(self, job: str, poll: int = 5) -> dict[str, Any]:
        found = TrainingJob(self, job)
        found.wait(logs=False)
        return found.describe()

    def stop_training_job(self, job_name: str) -> None:
        TrainingJob(self, job_name).stop()

    def update_training_job(
        self,
        job_name: str,
        profiler_rule_configs: Sequence[Mapping[str, Any]] | None = None,
        profiler_config: Mapping[str, Any] | None = None,
        resource_config: Mapping[str, Any] | None = None,
        remote_debug_config: Mapping[str, Any] | None = None,
    ) -> None:
        if _launch.redirection.is_a_trial():
            warnings.warn(f"{job_name} is not updated, since these settings exist only on SageMaker", stacklevel=2)
            return
        request = given(
            TrainingJobName=job_name,
            ProfilerRuleConfigurations=profiler_rule_configs,
            ProfilerConfig=profiler_config,
            ResourceConfig=resource_config,
            RemoteDebugConfig=remote_debug_config,
        )
        self.call("UpdateTrainingJob", request)

    def describe_tuning_job(self, job_name: str) -> dict[str, Any]:
        return self._tuning_job(job_name).describe()

    def wait_for_tuning_job(self, job: str, poll: int = 5) -> dict[str, Any]:
        return self._tuning_job(job).wait()

    def stop_tuning_job(self, name: str) -> None:
        self._tuning_job(name).stop()

    def describe_transform_job(self, job_name: str) -> dict[str, Any]:
        return self._transform_job(job_name).describe()

    def wait_for_transform_job(self, job: str, poll: int = 5) -> dict[str, Any]:
        return self._transform_job(job).wait(logs=False)

    def stop_transform_job(self, name: str) -> None:
        self._transform_job(name).stop()

    def create_model(
        self,
        name: str,
        role: str | None = None,
        container_defs: Any = None,
        vpc_config: Mapping[str, Sequence[str]] | None = None,
        enable_network_isolation: bool | None = None,
        primary_container: Any = None,
        tags: Tags = None,
    ) -> str:
        """`container_defs` is an image, a `container_def`, or a list of those."""
        _launch.redirection.require_aws("create_model")
        defaults = self.defaults_for("Model")
        if not (role := role or defaults.get("ExecutionRoleArn")):
            raise ValueError("a model needs a role")
        containers = container_defs or primary_container
        containers = container_def(containers) if isinstance(containers, str) else containers
        isolated = (
            defaults.get("EnableNetworkIsolation") if enable_network_isolation is None else enable_network_isolation
        )
        request = given(
            ModelName=name,
            ExecutionRoleArn=self.expand_role(role),
            VpcConfig=vpc_config or defaults.get("VpcConfig"),
            EnableNetworkIsolation=isolated or None,
            Tags=tag_list(tags, defaults.get("Tags")),
        )
        request["Containers" if isinstance(containers, list) else "PrimaryContainer"] = containers
        self.ensure_model(request)
        return name

    def ensure_model(self, request: Mapping[str, Any]) -> None:
        """A model of that name will do if it is the same. The SDK takes any, and so may serve older weights."""
        try:
            self.create("Model", request)
        except SortieError as error:
            if "already existing" not in str(error):
                raise
            found = self.describe_model(request["ModelName"])
            if not _holds(found, {name: value for name, value in request.items() if name != "Tags"}):
                raise

    def describe_model(self, name: str) -> dict[str, Any]:
        return self.call("DescribeModel", {"ModelName": name})

    def delete_endpoint(self, endpoint_name: str) -> None:
        self.ask("delete", resource="Endpoint", name=endpoint_name)

    def delete_endpoint_config(self, endpoint_config_name: str) -> None:
        self.ask("delete", resource="EndpointConfig", name=endpoint_config_name)

    def delete_model(self, model_name: str) -> None:
        self.ask("delete", resource="Model", name=model_name)

    def _tuning_job(self, name: str) -> ServiceJob:
        return ServiceJob(self, "HyperParameterTuningJob", name)

    def _transform_job(self, name: str) -> ServiceJob:
        return ServiceJob(self, "TransformJob", name, log_group="/aws/sagemaker/TransformJobs")

    @functools.cached_property
    def _settings(self) -> dict[str, str]:
        return self.configured("default_bucket_prefix", "role")

    @functools.cached_property
    def _default_bucket(self) -> str:
        return str(self.ask("bucket")["bucket"])

    def _client(self, service: str) -> Any:
        if service not in self._clients:
            self._clients[service] = self.boto_session.client(service)
        if events := getattr(
            getattr(self._clients[service], "meta", None), "events", None
        ):  # A stand-in may have none.
            events.register("before-call.sagemaker", _refuse_in_a_trial, unique_id="sortie-trial")
        return self._clients[service]


def _refuse_in_a_trial(model: Any, **_: Any) -> None:
    if _COSTS_MONEY.fullmatch(model.name):
        _launch.redirection.require_aws(model.name)


def _holds(described: Any, sent: Any) -> bool:
    """Describe adds fields of its own, and leaves out empty ones."""
    if isinstance(sent, Mapping) and isinstance(described, Mapping):
        return all(_holds(described.get(name, {}), value) for name, value in sent.items())
    if isinstance(sent, list) and isinstance(described, list):
        return len(sent) == len(described) and all(map(_holds, described, sent))
    return bool(described == sent)


def container_def(
    image_uri: str,
    model_data_url: str | Mapping[str, Any] | None = None,
    env: Mapping[str, str] | None = None,
    container_mode: str | None = None,
    image_config: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    data = {"ModelDataSource" if isinstance(model_data_url, Mapping) else "ModelDataUrl": model_data_url}
    return given(Image=image_uri, Environment=env or {}, Mode=container_mode, ImageConfig=image_config, **data)


def get_execution_role(sagemaker_session: Session | None = None, use_default: bool = False) -> str:
    """The role that the caller has assumed. No role is ever created."""
    try:
        arn = (sagemaker_session or Session()).get_caller_identity_arn()
        if ":role/" in arn:
            return arn
        if use_default:
            raise NotSupported("creating a default role")
        raise ValueError(f"the caller, {arn}, is not a role: give the name or ARN of a role for the job")
    except (SortieError, ValueError):
        if _launch.redirection.leaves_aws():
            return "not-on-aws"
        raise
