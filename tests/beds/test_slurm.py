from support.engines import require


def test_a_job_sent_over_ssh_runs_on_both_nodes_as_the_user_and_is_accounted_for(slurm):
    sbatch = "sbatch --parsable --nodes=2 --gres=gpu:2 --output=smoke.out"
    script = "#!/bin/sh\nsrun sh -c 'echo $(hostname) $(hostname -i) $(id -un) $CUDA_VISIBLE_DEVICES'\nexit 7"
    job = slurm.run("ssh", slurm.ssh_host, sbatch, input=script).stdout.strip()
    sacct = ("sacct", "--noheader", "--allocations", "--parsable2", "--format=state,exitcode", "--jobs", job)

    slurm.wait_until(lambda: slurm.run(*sacct).stdout == "FAILED|7:0\n", "the job's record")

    lines = sorted((slurm.remote_home / "smoke.out").read_text().splitlines())
    assert lines == ["n1 127.0.1.1 ada 0,1", "n2 127.0.1.1 ada 0,1"]
    assert "disabled" in slurm.run(*slurm.on("island"), "sacct", check=False).stderr


def test_a_job_has_only_the_gpus_and_the_memory_that_it_asked_for(slurm):
    require(slurm.cgroups, "cgroups of version 1")
    script = "nvidia-smi | wc -l; exec python3 -c 'b\"x\" * 400_000_000'"

    done = slurm.run("srun", "--gres=gpu:3", "--mem=100M", "sh", "-c", script, check=False)

    assert (done.stdout, "Out Of Memory" in done.stderr) == ("3\n", True)
