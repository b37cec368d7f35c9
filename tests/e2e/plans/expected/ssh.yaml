schema: 1
backend: slurm
name: train-TIME-TAG
job:
  entry_point: train.py
  source_dir: src
  instance_count: 2
  distribution: torchrun
  vars: {lr: 0.0003}
  hyperparameters:
    lr: 0.0003
    out: /opt/ml/model/train-TIME-TAG
    sizes: [1, 2]
    note: it's $HOME
  environment: {RANK_OF_NODE: '${node.rank}'}
  secrets: [HF_TOKEN]
  inputs: {train: data}
  max_run: 2h
  backend: slurm
  image_uri: pytorch:2.5
  slurm: {host: login, container: docker}
script: |
  #!/bin/bash
  #SBATCH --job-name=train-TIME-TAG
  #SBATCH --nodes=2
  #SBATCH --time=02:00:00
  #SBATCH --ntasks-per-node=1
  #SBATCH --requeue
  #SBATCH --export=ALL
  #SBATCH --chdir=/<home>/sortie-runs/RUN
  #SBATCH --output=/<home>/sortie-runs/RUN/logs/slurm.log
  #SBATCH --open-mode=append

  run="/<home>/sortie-runs/RUN"
  cd "$run" || exit

  # The first job to claim the folder owns the run, so one that was sent twice runs once.
  job=${1:-$SLURM_JOB_ID} # An array gives the id of its task.
  ln -s "$job" job-id 2>/dev/null
  [ "$(readlink job-id)" = "$job" ] || exit 0

  exec bash launch/attempt.sh --max-run 7200 --grace 120 --at-limit stop --checkpoints "${run}/checkpoints" \
    srun --ntasks=2 --ntasks-per-node=1 --cpu-bind=none --mpi=none --kill-on-bad-exit=1 --wait=0 --export=ALL \
    --open-mode=append --output=logs/node-%t.log \
    bash "${run}/launch/node.sh" "${run}" . \
    env -u SLURM_NTASKS \
    bash "${run}/launch/docker.sh" pytorch:2.5 "" "${run}" "${run}/checkpoints" \
    --network host --ipc host --uts host --user 0 --ulimit stack=67108864 \
    --env HF_TOKEN \
    --mount "type=bind,source=${run},target=${run}" \
    --mount "type=bind,source=${run}/model,target=/opt/ml/model" \
    --mount "type=bind,source=${run}/output,target=/opt/ml/output/data" \
    --mount "type=bind,source=${run}/checkpoints,target=/opt/ml/checkpoints" \
    --mount "type=bind,source=/<home>/sortie-runs/stored/code-b0253e5ae82e86fa2ae1050415a27ff1,target=/<home>/sortie-runs/stored/code-b0253e5ae82e86fa2ae1050415a27ff1,readonly" \
    --mount "type=bind,source=/<home>/sortie-runs/stored/input-b0040f86d6b857cfa51ddd6274598929,target=/opt/ml/input/data/train,readonly" \
    -- \
    python3 "${run}/launch/runner.pyz" --supervise "${run}/launch/node.json"
node:
  count: 2
  image: pytorch:2.5
  entry_point: train.py
  args: [--lr, '0.0003', --note, it's $HOME, --out, /opt/ml/model/train-TIME-TAG, --sizes, '[1, 2]']
  env: {RANK_OF_NODE: '${node.rank}'}
bundle:
  files: [train.py]
  bytes: 18
  digest: b0253e5ae82e86fa2ae1050415a27ff1
findings: []
