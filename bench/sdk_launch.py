"""The peer's side: submits a job COUNT times through the SageMaker Python SDK. Arguments: JOB_FILE COUNT."""

import json
import sys
from pathlib import Path

from sagemaker.pytorch import PyTorch
from sagemaker.telemetry import telemetry_logging

# Opting out takes a defaults file, and checking that file would slow the SDK unfairly.
telemetry_logging._send_telemetry_request = lambda *_, **__: None

job_file = Path(sys.argv[1])
keys = json.loads(job_file.read_text())
del keys["backend"]
path_key = "source_dir" if "source_dir" in keys else "entry_point"
keys[path_key] = str(job_file.parent / keys[path_key])
for seed in range(int(sys.argv[2])):
    PyTorch(**keys, hyperparameters={"seed": seed}).fit(wait=False)
