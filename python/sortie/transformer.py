"""SageMaker's batch transform."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sortie import _launch
from sortie._service_job import ServiceJob
from sortie._shapes import Tags, tag_list
from sortie._values import given
from sortie.exceptions import Refused, refuse_options
from sortie.s3 import s3_path_join
from sortie.session import Session
from sortie.utils import base_name_from_image, name_from_base


@dataclass(eq=False)
class Transformer:
    model_name: str
    instance_count: int
    instance_type: str
    strategy: str | None = None
    assemble_with: str | None = None
    output_path: str | None = None
    output_kms_key: str | None = None
    accept: str | None = None
    max_concurrent_transforms: int | None = None
    max_payload: int | None = None
    tags: Tags = None
    env: Mapping[str, str] | None = None
    base_transform_job_name: str | None = None
    sagemaker_session: Session | None = None
    volume_kms_key: str | None = None

    transform_with_monitoring = Refused("Model Monitor")

    def __post_init__(self) -> None:
        self._session = self.sagemaker_session = self.sagemaker_session or Session()
        self._generated_output: str | None = None
        self.latest_transform_job: ServiceJob | None = None

    def transform(
        self,
        data: str,
        data_type: str = "S3Prefix",
        content_type: str | None = None,
        compression_type: str | None = None,
        split_type: str | None = None,
        job_name: str | None = None,
        input_filter: str | None = None,
        output_filter: str | None = None,
        join_source: str | None = None,
        experiment_config: Mapping[str, str] | None = None,
        model_client_config: Mapping[str, int] | None = None,
        batch_data_capture_config: None = None,
        wait: bool = True,
        logs: bool = True,
    ) -> None:
        _launch.redirection.require_aws("a transform job")
        in_local_mode = self.instance_type.startswith("local")
        refuse_options("transform", batch_data_capture_config=batch_data_capture_config, local_mode=in_local_mode)
        if not data.startswith("s3://"):
            raise ValueError(f"a transform job reads from S3, and {data} does not start with s3://")
        name = job_name or name_from_base(self.base_transform_job_name or self._name_of_image())
        if self.output_path == self._generated_output:
            root = s3_path_join("s3://", self._session.default_bucket(), self._session.default_bucket_prefix)
            self.output_path = self._generated_output = f"{root}/{name}"
        request = given(
            TransformJobName=name,
            TransformInput=given(
                DataSource={"S3DataSource": {"S3DataType": data_type, "S3Uri": data}},
                ContentType=content_type,
                CompressionType=compression_type,
                SplitType=split_type,
            ),
            DataProcessing=given(InputFilter=input_filter, OutputFilter=output_filter, JoinSource=join_source) or None,
            ExperimentConfig=_launch.experiment_config(experiment_config),
            ModelClientConfig=model_client_config or None,
        )
        self._session.create("TransformJob", request | self._settings())
        self.latest_transform_job = self._session._transform_job(name)
        print(f"sortie: the transform job is {name}")
        if wait:
            self.wait(logs)

    @classmethod
    def attach(cls, transform_job_name: str, sagemaker_session: Session | None = None) -> Transformer:
        job = (sagemaker_session or Session())._transform_job(transform_job_name)
        details = job.describe()
        resources, output = details["TransformResources"], details["TransformOutput"]
        transformer = cls(
            details["ModelName"],
            resources["InstanceCount"],
            resources["InstanceType"],
            strategy=details.get("BatchStrategy"),
            assemble_with=output.get("AssembleWith"),
            output_path=output["S3OutputPath"],
            output_kms_key=output.get("KmsKeyId"),
            accept=output.get("Accept"),
            max_concurrent_transforms=details.get("MaxConcurrentTransforms"),
            max_payload=details.get("MaxPayloadInMB"),
            env=details.get("Environment"),
            base_transform_job_name=transform_job_name,
            sagemaker_session=job.sagemaker_session,
            volume_kms_key=resources.get("VolumeKmsKeyId"),
        )
        transformer.latest_transform_job = job
        return transformer

    def wait(self, logs: bool = True) -> None:
        self._latest().wait(logs)

    def stop_transform_job(self, wait: bool = True) -> None:
        self._latest().stop()
        if wait:
            self.wait()

    def delete_model(self) -> None:
        self._session.delete_model(self.model_name)

    @property
    def _current_job_name(self) -> str | None:
        return self.latest_transform_job.name if self.latest_transform_job else None

    def _latest(self) -> ServiceJob:
        if self.latest_transform_job is None:
            raise ValueError("the transformer has no job yet: call transform() or attach() first")
        return self.latest_transform_job

    def _name_of_image(self) -> str:
        model = self._session.describe_model(self.model_name)
        image = (model.get("PrimaryContainer") or model["Containers"][0]).get("Image")
        return base_name_from_image(image) if image else self.model_name

    def _settings(self) -> dict[str, Any]:
        """The part of the request that is the same for each job."""
        defaults = self._session.defaults_for("TransformJob")
        output = given(
            S3OutputPath=self.output_path,
            KmsKeyId=self.output_kms_key,
            AssembleWith=self.assemble_with,
            Accept=self.accept,
        )
        resources = given(
            InstanceCount=self.instance_count, InstanceType=self.instance_type, VolumeKmsKeyId=self.volume_kms_key
        )
        return given(
            ModelName=self.model_name,
            TransformOutput=defaults.get("TransformOutput", {}) | output,
            TransformResources=defaults.get("TransformResources", {}) | resources,
            BatchStrategy=self.strategy,
            MaxConcurrentTransforms=self.max_concurrent_transforms,
            MaxPayloadInMB=self.max_payload,
            Environment=defaults.get("Environment") if self.env is None else self.env,
            Tags=tag_list(self.tags, defaults.get("Tags")),
        )
