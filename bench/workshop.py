"""What every benchmark works in: a scratch folder, the loopback server and the peers' environments."""

import json
import shutil
import subprocess
from pathlib import Path

from measure import Command, Meter
from server import ACCOUNT, Server

ROOT = Path(__file__).resolve().parents[1]


def environment_bin(name: str) -> Path:
    return Path(subprocess.check_output([ROOT / "dev", "env", name], text=True).strip()) / "bin"


class Workshop:
    def __init__(self, folder: Path, program: Path) -> None:
        self.folder = folder
        self.program = program
        self.home = folder / "sortie-home"
        self.server = Server()
        self.sdk_bin = environment_bin("sdk")
        variables = {
            "PATH": f"{environment_bin('torch')}:/usr/bin:/bin",
            "HOME": str(folder),
            "SORTIE_HOME": str(self.home),
            **self.server.variables(),
        }
        self.meter = Meter(variables, self.sdk_bin / "time")
        self.write("train.py", "print('training')\n")

    def sortie(self, *arguments: str | Path) -> Command:
        return [self.program, *arguments]

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def cloud_job(self, name: str, **keys: object) -> Path:
        job = {
            "backend": "sagemaker",
            "role": f"arn:aws:iam::{ACCOUNT}:role/Training",
            "entry_point": "train.py",
            "framework_version": "2.5.1",
            "py_version": "py311",
            "instance_type": "ml.g5.xlarge",
            "instance_count": 1,
            "output_path": "s3://bench/results",
        }
        return self.write(f"{name}.json", json.dumps(job | keys))

    def sweep_job(self, count: int) -> Path:
        return self.cloud_job(f"sweep-{count}", sweep={"grid": {"hyperparameters.seed": list(range(count))}})

    def forget(self) -> None:
        """As if nothing had ever been submitted."""
        shutil.rmtree(self.home, ignore_errors=True)
        self.server.objects.clear()
        self.server.calls.clear()
