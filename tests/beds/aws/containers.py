"""Really runs training jobs, as SageMaker would: one container for each host, on a network of the job's own."""

import subprocess
import tempfile
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from beds.aws.opt_ml import ClientError, Host


class Containers:
    """`stop_grace` is the time between SIGTERM and SIGKILL. `variables` stand in for the role's credentials."""

    def __init__(self, aws, docker, image, mounts, variables):
        self.aws, self.docker, self.image, self.mounts, self.variables = aws, docker, image, mounts, variables
        self.stop_grace = 120
        self._threads = {}

    def start(self, job):
        self._threads[job] = threading.Thread(target=self._run, args=[job], daemon=True)
        self._threads[job].start()

    def runs(self, job):
        return job in self._threads

    def close(self):
        self.stop_grace = 0
        for job, thread in self._threads.items():
            job.stop_requested.set()
            thread.join()

    def _run(self, job):
        try:
            with tempfile.TemporaryDirectory(prefix="job-", dir=self.docker.folder) as folder:
                status, reason = _Run(self, job, Path(folder)).to_the_end()
        except ClientError as error:
            status, reason = "Failed", f"ClientError: {error}"
        except Exception:
            self.aws.invalid.append(f"{job.name} crashed the scripted server:\n{traceback.format_exc()}")
            status, reason = "Failed", "InternalServerError: the scripted server crashed"
        job.enter(status, reason=reason)


class _Run:
    def __init__(self, settings, job, folder):
        self._settings, self._docker, self._job = settings, settings.docker, job
        self._network = folder.name
        groups = [group for group in job.groups for _ in range(group["InstanceCount"])]
        self._hosts = [Host(job, settings.aws.s3, folder, number, group) for number, group in enumerate(groups, 1)]
        self._exits = {}  # In the order in which the hosts ended.

    def to_the_end(self):
        """Returns the final secondary status and the failure reason."""
        self._progress("Downloading")
        for host in self._hosts:
            host.lay_out(self._hosts)
        self._docker("network", "create", self._network)
        with ThreadPoolExecutor(len(self._hosts)) as readers:
            try:
                for host in self._hosts:
                    self._start(host)
                self._progress("Training")
                reading = [readers.submit(self._read_log, host) for host in self._hosts]
                outcome = self._watch(reading)
                self._terminate(reading)
            finally:
                self._docker("rm", "--force", *map(self._container, self._hosts), check=False)
                self._docker("network", "rm", self._network, check=False)
        for reader in reading:
            reader.result()
        self._progress("Uploading")
        self._upload_checkpoints()
        self._job.save(model=self._merged("model"), output=self._merged("output/data"))
        return outcome

    def _progress(self, status):
        with self._settings.aws.lock:
            if self._job.status == "InProgress":
                self._job.enter(status)

    def _container(self, host):
        return f"{self._network}-{host.name}"

    def _start(self, host):
        request, settings = self._job.request, self._settings
        variables = {"TRAINING_JOB_NAME": self._job.name, "TRAINING_JOB_ARN": self._job.arn}
        variables = settings.variables | variables | request.get("Environment", {})
        mounts = [f"{host.folder}:/opt/ml", *settings.mounts]
        if "CheckpointConfig" in request:
            mounts.append(f"{host.checkpoints}:{request['CheckpointConfig'].get('LocalPath', '/opt/ml/checkpoints')}")
        algorithm = request["AlgorithmSpecification"]
        entry = algorithm.get("ContainerEntrypoint", [])
        started = self._docker.run(
            *("docker", "run", "--detach", "--shm-size=1g", f"--name={self._container(host)}"),
            *(f"--network={self._network}", f"--network-alias={host.name}", f"--hostname={host.name}"),
            *(f"--env={name}={value}" for name, value in variables.items()),
            *(f"--volume={mount}" for mount in mounts),
            *(f"--entrypoint={word}" for word in entry[:1]),
            settings.image or algorithm["TrainingImage"],
            *entry[1:],
            *algorithm.get("ContainerArguments", [] if entry else ["train"]),
            check=False,
        )
        if started.returncode != 0:
            raise ClientError(f"could not start the container: {started.stderr.strip()}")

    def _read_log(self, host):
        command = ["docker", "logs", "--follow", self._container(host)]
        with self._docker.start_client(*command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as logs:
            for line in logs.stdout:
                self._job.log(line.removesuffix(b"\n").decode(errors="replace"), host=host.number)
        self._exits[host] = int(self._docker("wait", self._container(host)))

    def _watch(self, reading):
        deadline = time.monotonic() + self._job.request.get("StoppingCondition", {}).get("MaxRuntimeInSeconds", 86400)
        while not self._job.stop_requested.wait(0.1):
            all_ended = all(reader.done() for reader in reading)
            for host, code in list(self._exits.items()):
                if code != 0:
                    return "Failed", f"AlgorithmError: {host.failure()[:1024]}, exit code: {code}"
            if all_ended:
                return "Completed", None
            if time.monotonic() > deadline:
                self._progress("Stopping")
                return "MaxRuntimeExceeded", None
            self._upload_checkpoints()
        return "Stopped", None

    def _terminate(self, reading):
        began = time.monotonic()
        self._signal("TERM")
        while wait(reading, timeout=0.1).not_done:
            if time.monotonic() - began > self._settings.stop_grace:
                self._signal("KILL")

    def _signal(self, name):
        if alive := [self._container(host) for host in self._hosts if host not in self._exits]:
            self._docker("kill", f"--signal={name}", *alive, check=False)

    def _upload_checkpoints(self):
        for host in self._hosts:
            host.upload_checkpoints()

    def _merged(self, folder):
        return {name: path for host in self._hosts for name, path in host.files(folder).items()}
