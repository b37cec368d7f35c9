"""The launcher's own scripts, from the reference material, judged by shellcheck and a real API server."""

import json
import subprocess

import pytest
from support.engines import program, shared
from support.sortie import Sortie


@pytest.fixture(scope="module")
def plans(tmp_path_factory):
    sortie = Sortie(tmp_path_factory.mktemp("launches"))
    made = []
    for line in shared("cases/hyperpod.jsonl").read_text().splitlines():
        row = json.loads(line.replace("@WORK@", str(sortie.project)))
        for name, text in row.get("files", {}).items():
            sortie.write(name, text)
        env = {"SORTIE_RECIPES": shared(f"recipes/{row['collection']}"), "AWS_REGION": "us-west-2"}
        made.append(sortie.json("hyperpod", *row["args"], "--plan", "--allow", "fit", env=env))
    return made


@pytest.mark.bed("kubernetes_api")  # The same worker as the next test, so that `plans` is made once.
def test_every_batch_script_passes_shellcheck(plans, tmp_path):
    files = []
    for index, plan in enumerate(plan for plan in plans if plan["backend"] == "slurm"):
        files.append(tmp_path / f"{index}.sh")
        files[-1].write_text(plan["script"])

    done = subprocess.run([program("shellcheck", "shellcheck"), *files], capture_output=True, text=True)

    assert done.returncode == 0, done.stdout


def test_every_object_with_a_public_schema_passes_strict_validation(plans, kubernetes_api):
    shared("crds")
    objects = [each for plan in plans for each in plan.get("objects", []) if each["kind"] != "HyperPodPyTorchJob"]
    for each in objects:
        each["metadata"]["namespace"] = "default"
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})

    made = kubernetes_api("create", "--dry-run=server", "--validate=strict", "-f-", input=listed)

    assert made.count("created") == len(objects)
    assert {"PyTorchJob", "RayJob", "ConfigMap"} <= {each["kind"] for each in objects}
