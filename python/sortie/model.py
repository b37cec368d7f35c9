"""The SDK's models. A model is a deployment under construction: docs/deploy.md has its keys."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from sortie import _launch
from sortie._values import given
from sortie.exceptions import Refused, refuse_names, refuse_options
from sortie.session import Session
from sortie.transformer import Transformer
from sortie.utils import base_name_from_image

if TYPE_CHECKING:
    from sortie.deserializers import BaseDeserializer
    from sortie.serializers import BaseSerializer

# Attributes, and keywords of `deploy`, that are the deployment's keys of the same names.
_ATTRIBUTES = (
    "code_location",
    "container_log_level",
    "dependencies",
    "enable_network_isolation",
    "entry_point",
    "env",
    "framework_version",
    "image_config",
    "image_uri",
    "model_data",
    "model_kms_key",
    "model_server_workers",
    "py_version",
    "pytorch_version",
    "role",
    "source_dir",
    "tensorflow_version",
    "transformers_version",
)
_OF_ENDPOINT = (
    "container_startup_health_check_timeout",
    "endpoint_name",
    "inference_ami_version",
    "kms_key",
    "model_data_download_timeout",
    "serverless_inference_config",
    "tags",
    "volume_size",
)
_NOT_IN_A_MODEL = ("additional_model_data_sources", "git_config", "model_reference_arn", "resources")
_NOT_IN_DEPLOY = (
    "accelerator_type",
    "accept_eula",
    "async_inference_config",
    "data_capture_config",
    "endpoint_type",
    "explainer_config",
    "inference_component_name",
    "inference_recommendation_id",
    "managed_instance_scaling",
    "model_reference_arn",
    "resources",
    "routing_config",
    "update_endpoint",
    "use_compiled_model",
)

refuse_names(globals(), "ModelPackage")


class Model:
    """Serves from an image of your own. Each keyword is also an attribute, and the program checks them at `deploy`."""

    _framework: ClassVar[str] = "none"
    _OF_DEPLOY: ClassVar[tuple[str, ...]] = ("wait", *_OF_ENDPOINT, *_NOT_IN_DEPLOY)

    register = Refused("the model registry")
    compile = Refused("Neo compilation")

    code_location: str | None = None
    container_log_level: int | None = None
    dependencies: Sequence[str] | None = None
    enable_network_isolation: bool | None = None
    entry_point: str | None = None
    framework_version: str | None = None
    image_config: Mapping[str, Any] | None = None
    model_kms_key: str | None = None
    model_server_workers: int | None = None
    py_version: str | None = None
    pytorch_version: str | None = None
    source_dir: str | None = None
    tensorflow_version: str | None = None
    transformers_version: str | None = None

    def __init__(
        self,
        image_uri: str | None = None,
        model_data: str | Mapping[str, Any] | None = None,
        role: str | None = None,
        predictor_cls: Callable[[str, Session], Any] | None = None,
        env: Mapping[str, str] | None = None,
        name: str | None = None,
        vpc_config: Mapping[str, Sequence[str]] | None = None,
        sagemaker_session: Session | None = None,
        **keywords: Any,
    ) -> None:
        self.image_uri = image_uri
        self.model_data = model_data
        self.role = role
        self.predictor_cls = predictor_cls
        self.env = dict(env or {})
        self.name = name
        self.vpc_config = vpc_config
        self.sagemaker_session = sagemaker_session or Session()
        self.endpoint_name: str | None = None
        self.repacked_model_data: str | None = None
        self._generated_name: str | None = None
        self._run_id: str | None = None
        self._further_keys: dict[str, Any] = {"framework": self._framework}
        refuse_options(type(self).__name__, **{key: keywords.pop(key, None) for key in _NOT_IN_A_MODEL})
        if unknown := sorted(keywords.keys() - _ATTRIBUTES):
            raise TypeError(f"{type(self).__name__} has no keyword {', '.join(unknown)}")
        vars(self).update(keywords)

    def deploy(
        self,
        initial_instance_count: int | None = None,
        instance_type: str | None = None,
        serializer: BaseSerializer | None = None,
        deserializer: BaseDeserializer | None = None,
        *,
        wait: bool = True,
        **keywords: Any,
    ) -> Any:
        """Creates the model, the configuration and the endpoint, or none of them. Returns the predictor, if any."""
        _launch.redirection.require_aws("deploy")
        keys = self._keys(initial_instance_count, instance_type, keywords)
        made = self.sagemaker_session.ask("deploy", keys=keys, run=self._run_id, wait=bool(wait))
        self.name, self.endpoint_name = made["model_name"], made["endpoint_name"]
        self._generated_name = None if "model_name" in keys else self.name
        self.repacked_model_data = made["model_data"] if made["repacked"] else None
        if self.predictor_cls is None:
            return None
        predictor = self.predictor_cls(made["endpoint_name"], self.sagemaker_session)
        for name, value in given(serializer=serializer, deserializer=deserializer).items():
            setattr(predictor, name, value)
        return predictor

    def plan(
        self, initial_instance_count: int | None = None, instance_type: str | None = None, **keywords: Any
    ) -> dict[str, Any]:
        """What `deploy` would send, as `sortie deploy --plan --json` prints it. The SDK has no such method."""
        keys = self._keys(initial_instance_count, instance_type, keywords)
        return dict(self.sagemaker_session.ask("deploy-plan", keys=keys, run=self._run_id))

    def delete_model(self) -> None:
        if self.name is None:
            raise ValueError("the model has no name yet: call deploy() first")
        self.sagemaker_session.delete_model(self.name)

    def prepare_container_def(self, instance_type: str | None = None, **keywords: Any) -> dict[str, Any]:
        """The container for `Session.create_model`. A model with a script is repacked and uploaded."""
        keys = self._keys(1, instance_type, keywords)
        if "model_name" in keys:  # Nothing is created, so the name need not be free.
            keys["base_name"] = keys.pop("model_name")
        return dict(self._request("prepare_container_def", keys)["PrimaryContainer"])

    def create(self, instance_type: str | None = None, **keywords: Any) -> None:
        """Creates the model alone. The keywords are `tags` and `serverless_inference_config`."""
        request = self._request("creating a model", self._keys(1, instance_type, keywords))
        self.sagemaker_session.ensure_model(request)
        self._generated_name = None if self.name != self._generated_name else request["ModelName"]
        self.name = request["ModelName"]

    _create_sagemaker_model = create  # Private in the SDK, and called by many a notebook.

    def transformer(self, instance_count: int, instance_type: str, **keywords: Any) -> Transformer:
        """Creates the model. The keywords are those of `Transformer`. An isolated model gets no `env`."""
        transformer = Transformer(
            "", instance_count, instance_type, sagemaker_session=self.sagemaker_session, **keywords
        )
        named = None if self.name == self._generated_name else self.name
        self.create(instance_type, tags=transformer.tags)
        transformer.model_name = str(self.name)
        transformer.base_transform_job_name = named or (self.image_uri and base_name_from_image(self.image_uri))
        transformer.env = None if self.enable_network_isolation else transformer.env
        return transformer

    def _request(self, what: str, keys: dict[str, Any]) -> dict[str, Any]:
        """CreateModel's body, once the model's files are in place."""
        _launch.redirection.require_aws(what)
        if self.image_uri and "instance_type" not in keys:  # Only the choice of an image depends on it.
            keys.setdefault("serverless_inference_config", {"memory_size_in_mb": 1024, "max_concurrency": 1})
        return dict(self.sagemaker_session.ask("model-request", keys=keys, run=self._run_id))

    def _inherit(self, run_id: str, keys: Mapping[str, Any]) -> None:
        """Fills the unset attributes from the keys of the training run."""
        self._run_id = run_id
        network = given(Subnets=keys.get("subnets"), SecurityGroupIds=keys.get("security_group_ids"))
        if self.vpc_config is None:
            self.vpc_config = network or None
        for key, value in keys.items():
            if key not in (*_ATTRIBUTES, "subnets", "security_group_ids"):
                self._further_keys[key] = value
            elif key in _ATTRIBUTES and getattr(self, key) is None:
                setattr(self, key, value)

    def _keys(self, count: int | None, instance_type: str | None, of_deploy: Mapping[str, Any]) -> dict[str, Any]:
        refuse_options("deploy", **{name: of_deploy.get(name) for name in _NOT_IN_DEPLOY})
        for name in sorted(of_deploy.keys() - self._OF_DEPLOY):
            warnings.warn(f"{name} is not a keyword of deploy, and is ignored", stacklevel=3)
        network = self.vpc_config or {}
        own = {name: getattr(self, name) for name in _ATTRIBUTES} | {"env": self.env or None}
        return self._further_keys | given(
            **own,
            **{name: of_deploy.get(name) for name in _OF_ENDPOINT},
            model_name=None if self.name == self._generated_name else self.name,
            subnets=network.get("Subnets"),
            security_group_ids=network.get("SecurityGroupIds"),
            initial_instance_count=count,
            instance_type=instance_type,
        )


class FrameworkModel(Model):
    """A model whose image follows from versions."""
