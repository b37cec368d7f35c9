"""Other people's stand-ins for AWS, on loopback. MinIO checks signatures and uploads; moto knows many services."""

import http.client
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from support.engines import environment, program
from support.ports import unused_port
from support.waiting import wait_until

from beds.aws.clients import ACCESS_KEY, SECRET_KEY, aws_client, aws_variables
from beds.aws.wire import REGION


class _LookAlike:
    """`sortie.enter(minio)` sends every service here. For S3 alone, set AWS_ENDPOINT_URL_S3 to `url`."""

    health_path = ""

    def __init__(self):
        programs = environment("aws") / "bin"
        # The server dies with the test process.
        guard = [program("setpriv", "util-linux"), "--pdeathsig=KILL"]
        self._temporary = tempfile.TemporaryDirectory(prefix="bed-")
        self.folder = Path(self._temporary.name)
        self.port = unused_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = aws_variables(self.url)
        command, variables = self.command(programs)
        env = {"HOME": str(self.folder), "PATH": str(programs), **self.env, **variables}
        with open(self.folder / "log", "wb") as log:
            self._server = subprocess.Popen([*guard, *command], env=env, stdout=log, stderr=log, start_new_session=True)
        wait_until(self._ready, command[0].name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.kill()
        self._server.wait()
        self._temporary.cleanup()

    def command(self, programs):
        """The server's command line and its own variables."""
        raise NotImplementedError

    def client(self, service="s3"):
        return aws_client(service, self.url)

    def logs(self):
        return (self.folder / "log").read_text(errors="replace")[-4000:]

    def _ready(self):
        assert self._server.poll() is None, self.logs()
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            try:
                connection.request("GET", self.health_path)
                return connection.getresponse().status == 200
            except ConnectionError:
                return False


class Minio(_LookAlike):
    health_path = "/minio/health/cluster"

    def command(self, programs):
        variables = {
            "MINIO_ROOT_USER": ACCESS_KEY,
            "MINIO_ROOT_PASSWORD": SECRET_KEY,
            "MINIO_SITE_REGION": REGION,
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
        }
        return [programs / "minio", "server", self.folder / "data", f"--address=127.0.0.1:{self.port}"], variables


class Moto(_LookAlike):
    health_path = "/moto-api/"

    def command(self, programs):
        return [programs / "moto_server", "--host=127.0.0.1", f"--port={self.port}"], {}
