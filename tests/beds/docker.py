"""A Docker daemon and a registry of its own."""

import http.client
import json
from contextlib import closing

from support.engines import environment, environment_folder, program

from beds.image import BASE_IMAGE, TORCH_IMAGE, USER_IMAGE, write_images
from beds.namespace import Engine

_MANIFEST_TYPES = "application/vnd.docker.distribution.manifest.v2+json, application/vnd.oci.image.manifest.v1+json"


class Docker(Engine):
    """`docker("ps")` runs the client. The daemon's socket is a file, so outside the bed a client needs only `env`."""

    base_image = BASE_IMAGE
    torch_image = TORCH_IMAGE
    user_image = USER_IMAGE
    registry = "127.0.0.1:5001"

    def start(self):
        program("dockerd", "docker.io")
        program("docker-registry", "docker-registry")
        socket = f"unix://{self.folder}/docker.sock"
        self.env.update(DOCKER_HOST=socket, DOCKER_CONFIG=str(self.folder / "client"))
        # Hides this machine's daemon.json, and keeps the daemon from writing its key there.
        self.prepare_servers("[ ! -d /etc/docker ] || mount -t tmpfs none /etc/docker")
        self.serve("dockerd", "dockerd", "--host", socket, "--data-root", self.folder / "data")
        storage = {"filesystem": {"rootdirectory": str(self.folder / "registry")}}
        self.write("registry.yml", json.dumps({"version": "0.1", "storage": storage, "http": {"addr": self.registry}}))
        self.serve("registry", "docker-registry", "serve", "registry.yml")
        write_images(self.folder / "images.tar", environment_folder("torch"))
        self.wait_until(lambda: self.succeeds("docker", "version"), "dockerd")
        self("load", "--input", "images.tar")
        self.wait_until(lambda: self.listens(5001), "the registry")

    def __call__(self, *args, **options):
        """Runs the client and returns its standard output."""
        return self.run("docker", *args, **options).stdout

    @property
    def torch_mount(self):
        """The `--volume` that gives a container of `torch_image` its PyTorch."""
        prefix = environment("torch")
        return f"{prefix}:{prefix}:ro"

    def pushed_digest(self, repository, reference):
        """The registry's digest for a tag or digest, or None."""
        reply, _ = self._ask_registry("HEAD", f"/v2/{repository}/manifests/{reference}")
        return reply.getheader("Docker-Content-Digest") if reply.status == 200 else None

    def pushed_tags(self, repository):
        _, body = self._ask_registry("GET", f"/v2/{repository}/tags/list")
        return json.loads(body).get("tags") or []

    def _ask_registry(self, method, path):
        with closing(http.client.HTTPConnection(self.registry)) as connection:
            self.call(connection.connect)
            connection.request(method, path, headers={"Accept": _MANIFEST_TYPES})
            reply = connection.getresponse()
            return reply, reply.read()
