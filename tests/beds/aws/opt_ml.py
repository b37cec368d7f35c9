"""The /opt/ml of each host of a training job, filled from the scripted S3 and read back at the end."""

import json
from contextlib import suppress

from beds.aws.wire import present


class ClientError(Exception):
    """The request cannot run. SageMaker reports these in FailureReason."""


class Host:
    """`folder` is mounted at /opt/ml, and `checkpoints` at the request's checkpoint path."""

    def __init__(self, job, s3, folder, number, group):
        self.number = number
        self.name = f"algo-{number}"
        self.group = group
        self.folder = folder / self.name
        self.checkpoints = folder / f"{self.name}-checkpoints"
        self._request = job.request
        self._s3 = s3
        self._synced = {}

    def lay_out(self, hosts):
        for name in ("input/config", "input/data", "model", "output/data"):
            (self.folder / name).mkdir(parents=True)
        channels = [channel for channel in self._request.get("InputDataConfig", ()) if self._gets(channel)]
        files = {
            "hyperparameters": self._request.get("HyperParameters", {}),
            "inputdataconfig": {channel["ChannelName"]: _channel_config(channel) for channel in channels},
            "resourceconfig": self._resource_config(hosts),
        }
        for name, content in files.items():
            (self.folder / f"input/config/{name}.json").write_text(json.dumps(content))
        for channel in channels:
            self._download(channel, hosts)
        self.checkpoints.mkdir()
        if self._checkpoint_prefix:
            _write(self.checkpoints, self._objects(self._checkpoint_prefix))
            self._synced = self._checkpoint_times()

    def upload_checkpoints(self):
        """Sends what has changed since the last time."""
        if not self._checkpoint_prefix:
            return
        for name, changed in self._checkpoint_times().items():
            if self._synced.get(name) != changed:
                with suppress(FileNotFoundError):
                    self._s3.put(self._checkpoint_prefix + name, (self.checkpoints / name).read_bytes())
                self._synced[name] = changed

    def files(self, name):
        return _files(self.folder / name)

    def failure(self):
        path = self.folder / "output/failure"
        return path.read_text(errors="replace") if path.exists() else ""

    @property
    def _checkpoint_prefix(self):
        config = self._request.get("CheckpointConfig")
        return config and config["S3Uri"].rstrip("/") + "/"

    def _checkpoint_times(self):
        times = {}
        for name, path in _files(self.checkpoints).items():
            with suppress(FileNotFoundError):  # The script may rename it meanwhile.
                status = path.stat()
                times[name] = (status.st_mtime_ns, status.st_size)
        return times

    def _gets(self, channel):
        groups = _source(channel).get("InstanceGroupNames")
        return not groups or self.group["InstanceGroupName"] in groups

    def _objects(self, prefix):
        """Path to content. A prefix that is not a folder keeps its last part, so one file keeps its name."""
        parent = prefix[: prefix.rindex("/") + 1]
        return {
            uri.removeprefix(f"{prefix}/" if uri.startswith(f"{prefix}/") else parent): body
            for uri, body in self._s3.under(prefix).items()
            if not uri.endswith("/")
        }

    def _download(self, channel, hosts):
        source = _source(channel)
        mode = channel.get("InputMode", self._request["AlgorithmSpecification"]["TrainingInputMode"])
        if source.get("S3DataType") != "S3Prefix" or mode == "Pipe":
            raise ClientError(f"the scripted SageMaker has only File and FastFile channels from an S3Prefix: {channel}")
        objects = self._objects(source["S3Uri"])
        if not objects:
            raise ClientError(f'No S3 objects found under S3 URL "{source["S3Uri"]}" given in input data source.')
        if source.get("S3DataDistributionType") == "ShardedByS3Key":
            objects = dict(list(objects.items())[self.number - 1 :: len(hosts)])
        _write(self.folder / "input/data" / channel["ChannelName"], objects)

    def _resource_config(self, hosts):
        groups = {host.group["InstanceGroupName"]: host.group for host in hosts}
        return {
            "current_host": self.name,
            "current_instance_type": self.group.get("InstanceType"),
            "current_group_name": self.group["InstanceGroupName"],
            "hosts": sorted(host.name for host in hosts),
            "instance_groups": [
                {
                    "instance_group_name": name,
                    "instance_type": group.get("InstanceType"),
                    "hosts": sorted(host.name for host in hosts if host.group is group),
                }
                for name, group in groups.items()
            ],
            "network_interface_name": "eth0",
        }


def _source(channel):
    return channel["DataSource"].get("S3DataSource", {})


def _channel_config(channel):
    config = {
        "TrainingInputMode": "File",
        "S3DistributionType": _source(channel).get("S3DataDistributionType", "FullyReplicated"),
        "RecordWrapperType": channel.get("RecordWrapperType", "None"),
        "ContentType": channel.get("ContentType"),
    }
    return present(config)


def _files(folder):
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return {str(path.relative_to(folder)): path for path in paths}


def _write(folder, objects):
    folder.mkdir(exist_ok=True)
    for name, body in objects.items():
        path = (folder / name).resolve()
        if not path.is_relative_to(folder.resolve()):
            raise ClientError(f"the key {name} leads out of its folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(body)
