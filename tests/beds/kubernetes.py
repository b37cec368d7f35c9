"""A Kubernetes API server, alone or with one real node, set up as sites are."""

import json
import os
import uuid
from contextlib import contextmanager
from pathlib import Path

from support.engines import ROOT, environment, environment_folder, program, require

from beds.image import BASE_IMAGE, USER_IMAGE, USER_TORCH_IMAGE, write_images
from beds.namespace import ADDRESS, Engine

_CRDS = [ROOT.parent / "shared/crds", *map(Path, filter(None, [os.environ.get("SORTIE_CRDS")]))]
_TOKEN = "testtoken"
_RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}
# The `securityContext` of a container that a test makes itself.
HARMLESS = {
    "runAsNonRoot": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}
_QUOTA = {"limits.cpu": "1000", "limits.memory": "4000Gi"}
_DEFAULT_SIZE = {
    "type": "Container",
    "default": {"cpu": "4", "memory": "4Gi"},
    "defaultRequest": {"cpu": "10m", "memory": "16Mi"},
}
_CONTAINERD = """\
version = 2
root = "{folder}/containerd"
[plugins."io.containerd.grpc.v1.cri"]
restrict_oom_score_adj = true
sandbox_image = "{image}"
cni = {{ bin_dir = "/usr/lib/cni", conf_dir = "{folder}/cni" }}
[plugins."io.containerd.internal.v1.opt"]
path = "{folder}/opt"
"""
_POD_NETWORK = {
    "type": "bridge",
    "bridge": "cni0",
    "isGateway": True,
    "ipam": {"type": "host-local", "subnet": "10.202.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]},
}
_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "oomScoreAdj": 0,
    "failSwapOn": False,
    "failCgroupV1": False,
    "evictionHard": {"memory.available": "100Mi"},
    "imageGCHighThresholdPercent": 100,
    "volumeStatsAggPeriod": "10s",
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "clusterDNS": [ADDRESS],
    "clusterDomain": "cluster.local",
}
_DNS = """\
.:53 {{
  bind {address}
  kubernetes cluster.local in-addr.arpa {{
    kubeconfig {kubeconfig} bed
  }}
}}
"""
# The kubelet sets these machine-wide switches, so it gets copies.
_NODE_MOUNTS = """
mount -t tmpfs none /var/log
mount -t tmpfs none /var/lib
for switch in vm/overcommit_memory kernel/panic kernel/panic_on_oops; do
  copy=/run/${switch#*/}
  cat /proc/sys/$switch >$copy
  mount --bind $copy /proc/sys/$switch
done
"""
# Only what Jobs, headless Services and claims need. No node controller: a busy machine must not look like a lost node.
_CONTROLLERS = (
    "job,endpoint,endpointslice,garbagecollector,namespace,serviceaccount,root-ca-cert-publisher,ttl-after-finished,"
    "persistentvolume-binder,pvc-protection,pv-protection,podgc,resourcequota"
)


def _object(kind, metadata, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata, **fields}


class Kubernetes(Engine):
    """`kubernetes("get", "pods")` runs kubectl. Without `node` nothing acts on objects, so tests may write `status`.

    The namespace `default` enforces the Pod Security level `restricted`, and has a quota on limits, which a LimitRange
    gives to pods that name none. `namespace` makes others.

    The node has no kube-proxy: only headless Services work. Its images need `imagePullPolicy: IfNotPresent` or `Never`.
    """

    base_image = USER_IMAGE
    torch_image = USER_TORCH_IMAGE
    root_image = BASE_IMAGE
    claim = "shared"  # With `node`: a claim that all pods can write, which is the folder `claim`.

    def start(self, node=False):
        self.path += [self.folder / "wrappers", environment("kubernetes") / "bin"]
        self._start_api_server()
        for folder in filter(Path.exists, _CRDS):
            self("apply", "--server-side", "--filename", folder)
        self._wait_for_definitions()
        self.published = set(self("get", "crd", "--output=jsonpath={.items[*].spec.names.kind}").split())
        self("label", "namespace", "default", *map("=".join, _RESTRICTED.items()))
        self._furnish("default", _QUOTA, _DEFAULT_SIZE)
        if node:
            self._start_node()
            self.add_claim("default", mode=0o777)
            self._bind_claim("default", "torch", {"hostPath": {"path": str(environment_folder("torch"))}})

    def __call__(self, *args, **options):
        """Runs kubectl and returns its standard output."""
        return self.run("kubectl", *args, **options).stdout

    def get(self, *args):
        """`kubectl get`, parsed."""
        return json.loads(self("get", *args, "--output=json"))

    def create(self, *objects):
        self("create", "--filename=-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))

    def write_status(self, kind, name, status):
        self("patch", kind, name, "--subresource=status", "--type=merge", "--patch", json.dumps({"status": status}))

    def objects_of(self, run_id, kinds="jobs,pods,configmaps,secrets,services"):
        return self.get(kinds, "--all-namespaces", f"--selector=sortie/run={run_id}")["items"]

    @contextmanager
    def knowing(self, api_version, kind):
        """Where the kind's published definition is missing, one that takes any fields stands in for it."""
        if kind in self.published:
            yield
            return
        group, version = api_version.split("/")
        names = {"kind": kind, "plural": f"{kind.lower()}s"}
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        served = {"name": version, "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}
        spec = {"group": group, "scope": "Namespaced", "names": names, "versions": [served]}
        name = f"{names['plural']}.{group}"
        self.create(
            _object("CustomResourceDefinition", {"name": name}, spec=spec, apiVersion="apiextensions.k8s.io/v1")
        )
        self._wait_for_definitions()
        try:
            yield
        finally:
            self("delete", "crd", name)

    def namespace(self, restricted=True, quota=None, limit_range=None):
        """Makes a namespace, and returns its name."""
        name = "n" + uuid.uuid4().hex[:10]
        self.create(_object("Namespace", {"name": name, "labels": _RESTRICTED if restricted else {}}))
        self._furnish(name, quota, limit_range)
        return name

    def add_claim(self, namespace, mode=0o755, heeds_groups=False):
        """Gives the namespace a fresh `claim`, which root owns. Returns its folder."""
        folder = self.folder / ("claim" if namespace == "default" else namespace)
        folder.mkdir()
        folder.chmod(mode)
        here = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}
        local = {"local": {"path": str(folder)}, "nodeAffinity": {"required": {"nodeSelectorTerms": [here]}}}
        self._bind_claim(namespace, self.claim, local if heeds_groups else {"hostPath": {"path": str(folder)}})
        return folder

    def torch_volume(self):
        """The item of `kubernetes.volumes` that gives a pod of `torch_image` its PyTorch."""
        return {"claim": "torch", "mount": environment("torch"), "read_only": True}

    def _wait_for_definitions(self):
        def are_established():  # `kubectl wait` fails on one that has no conditions yet.
            path = '--output=jsonpath={range .items[*]}{.status.conditions}{"\\n"}{end}'
            return all("InitialNamesAccepted" in line for line in self("get", "crd", path).splitlines())

        self.wait_until(are_established, "the definitions")

    def _furnish(self, namespace, quota, limit_range):
        named = {"name": "site", "namespace": namespace}
        # The controller may have made the account already.
        objects = [_object("ServiceAccount", named | {"name": "default"})]
        objects += [_object("ResourceQuota", named, spec={"hard": quota})] if quota else []
        objects += [_object("LimitRange", named, spec={"limits": [limit_range]})] if limit_range else []
        made = self.run(
            "kubectl", "create", "--validate=false", "-f-", input="".join(map(json.dumps, objects)), check=False
        )
        assert all("AlreadyExists" in line for line in made.stderr.splitlines()), made.stderr
        if quota:  # Until it has a status, it refuses every pod.
            status = json.dumps({"status": {"hard": quota, "used": dict.fromkeys(quota, "0")}})
            self("patch", "quota", "site", "-n", namespace, "--subresource=status", "--type=merge", "--patch", status)

    def _bind_claim(self, namespace, name, source):
        size = {"storage": "1Gi"}
        both = {"accessModes": ["ReadWriteMany"], "storageClassName": ""}
        volume, named = f"{namespace}-{name}", {"name": name, "namespace": namespace}
        self.create(
            _object("PersistentVolume", {"name": volume}, spec=both | source | {"capacity": size, "claimRef": named}),
            _object(
                "PersistentVolumeClaim", named, spec=both | {"resources": {"requests": size}, "volumeName": volume}
            ),
        )
        self("wait", "--for=jsonpath={.status.phase}=Bound", f"pvc/{name}", "-n", namespace, "--timeout=240s")

    def _start_api_server(self):
        program("openssl", "openssl")
        self.run("openssl", "ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", "accounts.key")
        self.write("tokens.csv", f"{_TOKEN},admin,1,system:masters\n")
        cluster = {"server": f"https://{ADDRESS}:6443", "certificate-authority": f"{self.folder}/pki/apiserver.crt"}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "bed", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": _TOKEN}}],
            "contexts": [{"name": "bed", "context": {"cluster": "bed", "user": "admin"}}],
            "current-context": "bed",
        }
        self.env["KUBECONFIG"] = str(self.write("kubeconfig", json.dumps(config)))
        self.env["KUBECACHEDIR"] = str(self.folder / "cache")
        self.serve("etcd", "etcd", "--data-dir=etcd", "--unsafe-no-fsync", "--log-level=error")
        self.serve(
            "api-server",
            "kube-apiserver",
            "--etcd-servers=http://127.0.0.1:2379",
            "--cert-dir=pki",
            f"--advertise-address={ADDRESS}",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--allow-privileged",
            "--service-cluster-ip-range=10.201.0.0/24",
            "--service-account-issuer=https://bed",
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
            "--enable-priority-and-fairness=false",
            # Nothing would lift the "not ready" taint that it puts on a new node.
            "--disable-admission-plugins=TaintNodesByCondition",
        )
        self.wait_until(lambda: self.listens(6443), "the API server's port")
        self.wait_until(lambda: self.succeeds("kubectl", "get", "--raw=/readyz"), "the API server")
        self.wait_until(lambda: self.succeeds("kubectl", "get", "namespace/default"), "the default namespace")

    def _start_node(self):
        program("containerd", "containerd")
        program("iptables", "iptables")
        require(Path("/usr/lib/cni/bridge").exists(), "CNI plugins: apt-get install containernetworking-plugins")
        kubeconfig = self.env["KUBECONFIG"]
        control = [f"--kubeconfig={kubeconfig}", "--leader-elect=false", "--secure-port=0"]
        self.serve("scheduler", "kube-scheduler", *control)
        roles = [f"--controllers={_CONTROLLERS}", "--root-ca-file=pki/apiserver.crt"]
        self.serve("controllers", "kube-controller-manager", *control, *roles)
        self.write("Corefile", _DNS.format(address=ADDRESS, kubeconfig=kubeconfig))
        self.serve("dns", "coredns")
        self._start_containerd()
        self.write("kubelet.json", json.dumps(_KUBELET))
        files = ["--config=kubelet.json", f"--kubeconfig={kubeconfig}"]
        self.serve("kubelet", "kubelet", *files, f"--node-ip={ADDRESS}", "--housekeeping-interval=1m")
        ready = ("kubectl", "wait", "--for=condition=Ready", "node/bed")
        self.wait_until(lambda: self.succeeds(*ready), "the node")

    def _start_containerd(self):
        self.prepare_servers(_NODE_MOUNTS)
        self.write("cni/10.conflist", json.dumps({"cniVersion": "1.0.0", "name": "bed", "plugins": [_POD_NETWORK]}))
        self.write("containerd.toml", _CONTAINERD.format(folder=self.folder, image=BASE_IMAGE))
        self.serve("containerd", "containerd", "--config=containerd.toml")
        write_images(self.folder / "images.tar", environment_folder("torch"))
        self.wait_until(lambda: self.succeeds("ctr", "version"), "containerd")
        self.prepare_servers("ctr --namespace k8s.io images import images.tar")
