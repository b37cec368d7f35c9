"""The SDK's `Session`: whose credentials, which region and which bucket."""

from __future__ import annotations

import functools
import json
import os
import sys
from collections.abc import Mapping
from typing import Any

from sortie import _credentials, _launch, _program
from sortie._training_job import TrainingJob
from sortie._values import given, plain
from sortie.exceptions import NotSupported, SortieError
from sortie.inputs import TrainingInput as TrainingInput

_ENCRYPTION_ARGUMENTS = {"ServerSideEncryption": "encryption", "SSEKMSKeyId": "kms_key"}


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
        self._client_region = getattr(getattr(sagemaker_client, "meta", None), "region_name", None)

    @property
    def given_boto_session(self) -> Any:
        """The script's own, or else boto3's default session if the script has set one up."""
        return self._boto_session or getattr(sys.modules.get("boto3"), "DEFAULT_SESSION", None)

    def place(self) -> dict[str, str]:
        """The job keys that say where AWS is."""
        return _credentials.place_of(self.given_boto_session) | given(region=self._client_region)

    def job_keys(self) -> dict[str, Any]:
        """All that the session adds to a job."""
        bucket = given(default_bucket=self._bucket, default_bucket_prefix=self._prefix)
        return {"backend": "sagemaker", **self.place(), **bucket}

    def ask(self, operation: str, **arguments: Any) -> Any:
        """Runs one `sortie sdk` operation (src/compat/sdk/operations.cpp)."""
        question = json.dumps(plain({"job": Session.job_keys(self), **given(**arguments)}))
        progress = sys.stderr if operation in ("upload", "download", "deploy", "deploy-plan", "delete") else None
        return _program.ask(["sdk", operation], stdin=question, boto_session=self.given_boto_session, progress=progress)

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
        return self._settings["region"]

    _region_name = boto_region_name  # Private in the SDK, and read by many a notebook.

    @property
    def default_bucket_prefix(self) -> str | None:
        return self._prefix or self._settings["default_bucket_prefix"]

    @default_bucket_prefix.setter
    def default_bucket_prefix(self, prefix: str | None) -> None:
        self._prefix = prefix

    def default_bucket(self) -> str:
        """`sagemaker-REGION-ACCOUNT`, which is made if it is missing, unless the session or defaults name another."""
        return self._default_bucket

    def default_role(self) -> str | None:
        """The role that the defaults files give every job."""
        return self._settings["role"]

    def account_id(self) -> str:
        return str(self.ask("call", service="sts", name="GetCallerIdentity")["Account"])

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

    def delete_endpoint(self, endpoint_name: str) -> None:
        self.ask("delete", resource="Endpoint", name=endpoint_name)

    def delete_endpoint_config(self, endpoint_config_name: str) -> None:
        self.ask("delete", resource="EndpointConfig", name=endpoint_config_name)

    def delete_model(self, model_name: str) -> None:
        self.ask("delete", resource="Model", name=model_name)

    @functools.cached_property
    def _settings(self) -> dict[str, str | None]:
        return dict(self.ask("settings"))

    @functools.cached_property
    def _default_bucket(self) -> str:
        return str(self.ask("bucket")["bucket"])

    def _client(self, service: str) -> Any:
        if service not in self._clients:
            self._clients[service] = self.boto_session.client(service)
        return self._clients[service]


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
