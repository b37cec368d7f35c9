"""Two Slurm nodes, n1 and n2, on one disk, and a login node in front of them."""

import os
import pwd
import stat
from pathlib import Path

from support.engines import program

from beds.namespace import ADDRESS, Engine

_NODES = {"n1": 17001, "n2": 17002}
_CONFIG = """\
ClusterName=bed
SlurmctldHost=bed
SlurmUser=root
AuthType=auth/none
CredType=cred/none
MpiDefault=none
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=5
MessageTimeout=60
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
GresTypes=gpu
{nodes}
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
PartitionName=main Nodes=ALL Default=YES PriorityTier=2
PartitionName=spare Nodes=ALL PriorityTier=1 GraceTime=600
"""
_ACCOUNTING = "AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageHost=bed\n"
_DATABASE = """\
AuthType=auth/none
DbdHost=bed
SlurmUser=root
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
PidFile={folder}/slurmdbd.pid
"""
_SSH_SERVER = """\
ListenAddress {address}
HostKey {folder}/host_key
AuthorizedKeysFile {folder}/user_key.pub
PidFile none
PasswordAuthentication no
PermitRootLogin prohibit-password
StrictModes no
UsePAM no
SetEnv SLURM_CONF={folder}/slurm.conf
Subsystem sftp internal-sftp
"""
_SSH_CLIENT = """\
IdentityFile {folder}/user_key
IdentitiesOnly yes
UserKnownHostsFile {folder}/known_hosts
KexAlgorithms curve25519-sha256
"""


class Slurm(Engine):
    """Partition `main`, whose jobs preempt those of `spare`; each node claims 8 CPUs, 8000 MB and 2 GPUs.

    Inside the bed, plain `ssh login` (`ssh_host`) reaches the login node, where the home folder is `remote_home`.
    """

    ssh_host = "login"

    def start(self, accounting=False):
        for name, package in {"slurmctld": "slurmctld", "slurmd": "slurmd", "sbatch": "slurm-client"}.items():
            program(name, package)
        self._configure(accounting)
        self._start_login_node()
        if accounting:
            self._start_accounting()
        self.serve("slurmctld", "slurmctld", "-D")
        self.wait_until(lambda: self.listens(6817), "slurmctld")
        for node in _NODES:
            self.serve(node, "unshare", "--uts", "sh", "-c", f"hostname {node}; exec slurmd -D -N {node}")
        idle = ("sinfo", "--noheader", "--states=idle", "--responding", "--format=%D")
        self.wait_until(lambda: self.run(*idle, check=False).stdout.strip() == str(len(_NODES)), "idle nodes")
        self.wait_until(lambda: self.listens(22, ADDRESS), "sshd")

    def jobs(self):
        """Job id to state, for the jobs that are live or ended in the last five minutes."""
        rows = self.run("squeue", "--noheader", "--states=all", "--format=%i %T").stdout
        return dict(row.split() for row in rows.splitlines())

    def _configure(self, accounting):
        nodes = "\n".join(
            f"NodeName={node} Port={port} CPUs=8 RealMemory=8000 Gres=gpu:2" for node, port in _NODES.items()
        )
        config = _CONFIG.format(folder=self.folder, nodes=nodes) + (_ACCOUNTING if accounting else "")
        self.env["SLURM_CONF"] = str(self.write("slurm.conf", config))
        self.write("gres.conf", f"Name=gpu File={self.folder}/gpu[0-1]\n")
        for gpu in ("gpu0", "gpu1"):
            os.mknod(self.folder / gpu, stat.S_IFCHR | 0o666, os.stat("/dev/null").st_rdev)
        (self.folder / "state").mkdir()

    def _start_accounting(self):
        program("slurmdbd", "slurmdbd")
        program("mariadbd", "mariadb-server-core")
        (self.folder / "db").mkdir()
        files = [f"--datadir={self.folder}/db", f"--socket={self.folder}/db.sock", "--innodb-log-file-size=8M"]
        self.serve("mariadb", "mariadbd", "--no-defaults", "--user=root", "--skip-grant-tables", *files)
        self.wait_until((self.folder / "db.sock").exists, "MariaDB")
        self.write("slurmdbd.conf", _DATABASE.format(folder=self.folder), mode=0o600)
        self.serve("slurmdbd", "slurmdbd", "-D")
        self.wait_until(lambda: self.succeeds("sacctmgr", "--noheader", "list", "cluster"), "slurmdbd")

    def _start_login_node(self):
        program("ssh", "openssh-client")
        sshd = program("sshd", "openssh-server")
        for key in ("host_key", "user_key"):
            self.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
        self.write("known_hosts", "* " + (self.folder / "host_key.pub").read_text())
        # ssh and sshd take the home folder from the user database, not from HOME, so the bed mounts over both files.
        self.run(
            "mount", "--bind", self.write("ssh_config", _SSH_CLIENT.format(folder=self.folder)), "/etc/ssh/ssh_config"
        )
        if (own_settings := Path(pwd.getpwuid(0).pw_dir, ".ssh")).is_dir():
            self.run("mount", "-t", "tmpfs", "-o", "mode=700", "none", own_settings)
        self.remote_home = self.folder / "home"
        self.path.append(self.folder / "wrappers")
        # Real profiles talk, too.
        self.write("home/.profile", f"echo Welcome to the cluster\nPATH={self.folder}/wrappers:$PATH\n")
        others = [row for row in Path("/etc/passwd").read_text().splitlines() if not row.startswith("root:")]
        self.write("passwd", "\n".join([f"root:*:0:0:root:{self.remote_home}:/bin/bash", *others, ""]))
        self.prepare_servers(f"mount --bind {self.folder}/passwd /etc/passwd; mkdir /run/sshd")
        config = self.write("sshd_config", _SSH_SERVER.format(folder=self.folder, address=ADDRESS))
        self.serve("sshd", sshd, "-D", "-e", "-f", config)
