def test_a_job_sent_over_ssh_runs_on_both_nodes(slurm):
    sbatch = "sbatch --parsable --nodes=2 --gres=gpu:2 --output=smoke.out"
    script = "#!/bin/sh\nsrun sh -c 'echo $(hostname) $CUDA_VISIBLE_DEVICES'\n"
    job = slurm.run("ssh", slurm.ssh_host, sbatch, input=script).stdout.strip()
    slurm.wait_until(lambda: slurm.jobs()[job] == "COMPLETED", "the job")

    assert sorted((slurm.remote_home / "smoke.out").read_text().splitlines()) == ["n1 0,1", "n2 0,1"]
    assert "disabled" in slurm.run("sacct", check=False).stderr


def test_accounting_keeps_a_jobs_exit_code(slurm_accounting):
    job = slurm_accounting.run("sbatch", "--parsable", "--wrap=exit 7").stdout.strip()
    sacct = ("sacct", "--noheader", "--allocations", "--parsable2", "--format=state,exitcode", "--jobs", job)

    slurm_accounting.wait_until(lambda: slurm_accounting.run(*sacct).stdout == "FAILED|7:0\n", "the job's record")
