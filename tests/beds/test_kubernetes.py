import json

from support.engines import shared


def test_the_api_server_validates_against_the_crds(kubernetes_api):
    shared("crds")
    job = {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "metadata": {"name": "smoke"}, "spec": {}}
    reply = kubernetes_api.run("kubectl", "create", "--dry-run=server", "-f-", input=json.dumps(job), check=False)

    assert "spec.pytorchReplicaSpecs: Required value" in reply.stderr


def test_a_jobs_pod_runs_and_has_a_name_in_dns(kubernetes):
    script = "until python3 -c 'import socket; socket.gethostbyname(\"smoke-0.smoke\")'; do sleep 1; done; echo found"
    container = {"name": "main", "image": kubernetes.base_image, "command": ["sh", "-c", script]}
    pod = {"subdomain": "smoke", "restartPolicy": "Never", "containers": [container]}
    job = {"completionMode": "Indexed", "completions": 1, "template": {"spec": pod}}
    service = {"clusterIP": "None", "publishNotReadyAddresses": True, "selector": {"job-name": "smoke"}}
    kubernetes.create(
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "smoke"}, "spec": service},
        {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "smoke"}, "spec": job},
    )
    kubernetes("wait", "--for=condition=Complete", "job/smoke", "--timeout=240s")

    assert kubernetes("logs", "job/smoke").endswith("found\n")
    kubernetes("delete", "job/smoke", "service/smoke")
