schema: 1
backend: local
name: train-TIME-TAG
job:
  entry_point: train.py
  source_dir: src
  instance_count: 1
  distribution: torchrun
  vars: {lr: 0.0003}
  hyperparameters:
    lr: 0.0003
    out: /TEST/sortie-home/runs/RUN/model/train-TIME-TAG
    sizes: [1, 2]
    note: it's $HOME
  environment: {RANK_OF_NODE: '${node.rank}'}
  secrets: [HF_TOKEN]
  inputs: {train: data}
  max_run: 2h
  backend: local
processes:
- host: algo-1
  argv: [python3, /TEST/sortie-home/runs/RUN/launch/runner.pyz, --supervise, /TEST/sortie-home/runs/RUN/launch/node.json]
  variables: {SORTIE_HOSTS: algo-1, SORTIE_NODE_RANK: '0', SORTIE_NUM_GPUS: '0', SORTIE_MASTER_ADDR: 127.0.0.1, SORTIE_NETWORK_INTERFACE: lo}
node:
  count: 1
  image: null
  entry_point: train.py
  args: [--lr, '0.0003', --note, it's $HOME, --out, /TEST/sortie-home/runs/RUN/model/train-TIME-TAG, --sizes, '[1, 2]']
  env: {RANK_OF_NODE: '${node.rank}'}
bundle:
  files: [train.py]
  bytes: 18
  digest: b0253e5ae82e86fa2ae1050415a27ff1
findings:
- {severity: note, code: campaign.needs-launcher, key: fallback, message: 'this needs a Sortie process, which stays in the
    background on this machine until every job has started', file: null, line: null, column: null, hint: 'if it dies, jobs
    that were sent run on, and `sortie resume RUN` takes up the rest'}
fallbacks:
- schema: 1
  backend: slurm
  name: train-TIME-TAG
  job:
    entry_point: train.py
    source_dir: src
    instance_count: 1
    distribution: torchrun
    vars: {lr: 0.0003}
    hyperparameters:
      lr: 0.0003
      out: /TEST/sortie-home/runs/RUN/model/train-TIME-TAG
      sizes: [1, 2]
      note: it's $HOME
    environment: {RANK_OF_NODE: '${node.rank}'}
    secrets: [HF_TOKEN]
    inputs: {train: data}
    max_run: 2h
    backend: slurm
    setup: [module load cuda]
    slurm: {partition: gpu, gpus_per_node: '8', time: 1h}
  script: |
    #!/bin/bash
    #SBATCH --job-name=train-TIME-TAG
    #SBATCH --nodes=1
    #SBATCH --time=01:00:00
    #SBATCH --ntasks-per-node=8
    #SBATCH --partition=gpu
    #SBATCH --gres=gpu:8
    #SBATCH --requeue
    #SBATCH --export=ALL
    #SBATCH --chdir=/TEST/sortie-home/runs/RUN
    #SBATCH --output=/TEST/sortie-home/runs/RUN/logs/slurm.log
    #SBATCH --open-mode=append

    run=/TEST/sortie-home/runs/RUN
    cd "$run" || exit

    # The first job to claim the folder owns the run, so one that was sent twice runs once.
    job=${1:-$SLURM_JOB_ID} # An array gives the id of its task.
    ln -s "$job" job-id 2>/dev/null
    [ "$(readlink job-id)" = "$job" ] || exit 0

    exec bash launch/attempt.sh --max-run 7200 --grace 120 --at-limit requeue --checkpoints "${run}/checkpoints" \
      srun --ntasks=1 --ntasks-per-node=1 --cpu-bind=none --mpi=none --kill-on-bad-exit=1 --wait=0 --export=ALL \
      --open-mode=append --output=logs/node-%t.log \
      bash "${run}/launch/node.sh" "${run}" /TEST/project \
      env -u SLURM_NTASKS \
      bash "${run}/launch/setup.sh" python3 "${run}/launch/runner.pyz" --supervise "${run}/launch/node.json"
  node:
    count: 1
    image: null
    entry_point: train.py
    args: [--lr, '0.0003', --note, it's $HOME, --out, /TEST/sortie-home/runs/RUN/model/train-TIME-TAG, --sizes, '[1, 2]']
    env: {RANK_OF_NODE: '${node.rank}'}
  bundle:
    files: [train.py]
    bytes: 18
    digest: b0253e5ae82e86fa2ae1050415a27ff1
  findings: []
