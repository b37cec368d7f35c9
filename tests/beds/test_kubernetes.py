import json

from support.engines import shared


def test_the_api_server_validates_against_the_crds(kubernetes_api):
    shared("crds")
    job = {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "metadata": {"name": "smoke"}, "spec": {}}
    reply = kubernetes_api.run("kubectl", "create", "--dry-run=server", "-f-", input=json.dumps(job), check=False)

    assert "spec.pytorchReplicaSpecs: Required value" in reply.stderr


def test_the_default_namespace_refuses_root(kubernetes_api):
    reply = kubernetes_api.run("kubectl", "run", "root", "--image=x", "--dry-run=server", check=False)

    assert 'violates PodSecurity "restricted' in reply.stderr
