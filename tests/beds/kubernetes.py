"""A Kubernetes API server, alone or with one real node."""

import json
from pathlib import Path

from support.engines import ROOT, environment, environment_folder, program, require

from beds.image import BASE_IMAGE, TORCH_IMAGE, write_images
from beds.namespace import ADDRESS, Engine

_CRDS = ROOT.parent / "shared/crds"
_TOKEN = "testtoken"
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


class Kubernetes(Engine):
    """`kubernetes("get", "pods")` runs kubectl. Without `node` nothing acts on objects, so tests may write `status`.

    The node has no kube-proxy: only headless Services work. Its images need `imagePullPolicy: IfNotPresent` or `Never`.
    """

    base_image = BASE_IMAGE
    torch_image = TORCH_IMAGE
    claim = "shared"  # With `node`: a claim that all pods can write, which is the folder `claim`.

    def start(self, node=False):
        self.path += [self.folder / "wrappers", environment("kubernetes") / "bin"]
        self._start_api_server()
        if _CRDS.exists():
            self("apply", "--server-side", "--filename", _CRDS)
            self.wait_until(lambda: self.succeeds("kubectl", "get", "pytorchjobs,rayjobs"), "the CRDs")
        self("create", "serviceaccount", "default")
        if node:
            self._start_node()
            self._create_claim()

    def __call__(self, *args, **options):
        """Runs kubectl and returns its standard output."""
        return self.run("kubectl", *args, **options).stdout

    def get(self, *args):
        """`kubectl get`, parsed."""
        return json.loads(self("get", *args, "--output=json"))

    def create(self, *objects):
        self("create", "--filename=-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))

    def objects_of(self, run_id, kinds="jobs,pods,configmaps,secrets,services"):
        return self.get(kinds, f"--selector=sortie/run={run_id}")["items"]

    def _create_claim(self):
        (self.folder / "claim").mkdir()
        size = {"storage": "1Gi"}
        both = {"accessModes": ["ReadWriteMany"], "storageClassName": ""}
        specs = {
            "PersistentVolume": {"capacity": size, "hostPath": {"path": str(self.folder / "claim")}},
            "PersistentVolumeClaim": {"resources": {"requests": size}, "volumeName": self.claim},
        }
        named = {"apiVersion": "v1", "metadata": {"name": self.claim}}
        self.create(*({**named, "kind": kind, "spec": both | spec} for kind, spec in specs.items()))
        self("wait", "--for=jsonpath={.status.phase}=Bound", f"pvc/{self.claim}", "--timeout=240s")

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
