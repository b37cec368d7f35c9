schema: 1
backend: local
name: tiny-TIME-TAG
job:
  training_recipe:
    run: {name: tiny, out: '${paths.model}'}
    trainer: {num_nodes: 2}
    model: {lr: '${vars.lr}'}
  entry_point: train.py
  source_dir: src
  vars: {lr: 0.0003}
  image_uri: pytorch:2.5
  local:
    container: true
    engine: docker
    gpus: ['0', '1']
  backend: local
  distribution: torchrun
  args: [--config-path=., --config-name=recipe.yaml]
  base_job_name: tiny
  instance_count: 2
processes:
- host: algo-1
  argv: [docker, run, --rm, --name, sortie-RUN-algo-1, --hostname, algo-1, --network, sortie-RUN, --network-alias, algo-1,
    --mount, 'type=bind,source=/TEST/sortie-home/runs/RUN/launch,target=/opt/ml/sortie,readonly', --mount, 'type=bind,source=/TEST/sortie-home/runs/RUN/nodes/algo-1/input,target=/opt/ml/input',
    --mount, 'type=bind,source=/TEST/sortie-home/runs/RUN/nodes/algo-1/output,target=/opt/ml/output', --mount, 'type=bind,source=/TEST/sortie-home/runs/RUN/output,target=/opt/ml/output/data',
    --mount, 'type=bind,source=/TEST/sortie-home/runs/RUN/model,target=/opt/ml/model', --mount, 'type=bind,source=/TEST/sortie-home/runs/RUN/checkpoints,target=/opt/ml/checkpoints',
    --env, 'SORTIE_HOSTS=algo-1,algo-2', --env, SORTIE_NODE_RANK=0, --env, SORTIE_NUM_GPUS=1, --env, SORTIE_CPU_SHARERS=2,
    --env, SORTIE_CLUSTER_KEY, --gpus, device=0, --shm-size, 8g, --entrypoint, python3, --, 'pytorch:2.5', /opt/ml/sortie/runner.pyz,
    --supervise, /opt/ml/sortie/node.json]
  variables: {}
- host: algo-2
  argv: [docker, run, --rm, --name, sortie-RUN-algo-2, --hostname, algo-2, --network, sortie-RUN, --network-alias, algo-2,
    --mount, 'type=bind,source=/TEST/sortie-home/runs/RUN/launch,target=/opt/ml/sortie,readonly', --mount, 'type=bind,source=/TEST/sortie-home/runs/RUN/nodes/algo-2/input,target=/opt/ml/input',
    --mount, 'type=bind,source=/TEST/sortie-home/runs/RUN/nodes/algo-2/output,target=/opt/ml/output', --mount, 'type=bind,source=/TEST/sortie-home/runs/RUN/output,target=/opt/ml/output/data',
    --mount, 'type=bind,source=/TEST/sortie-home/runs/RUN/model,target=/opt/ml/model', --mount, 'type=bind,source=/TEST/sortie-home/runs/RUN/checkpoints,target=/opt/ml/checkpoints',
    --env, 'SORTIE_HOSTS=algo-1,algo-2', --env, SORTIE_NODE_RANK=1, --env, SORTIE_NUM_GPUS=1, --env, SORTIE_CPU_SHARERS=2,
    --env, SORTIE_CLUSTER_KEY, --gpus, device=1, --shm-size, 8g, --entrypoint, python3, --, 'pytorch:2.5', /opt/ml/sortie/runner.pyz,
    --supervise, /opt/ml/sortie/node.json]
  variables: {}
node:
  count: 2
  image: pytorch:2.5
  entry_point: train.py
  args: [--config-path=., --config-name=recipe.yaml]
  env: {}
bundle:
  files: [recipe.yaml, train.py]
  bytes: 101
  digest: 6604b34898447b3c5672cff0f23ee452
recipe:
  run: {name: tiny, out: /opt/ml/model}
  trainer: {num_nodes: 2}
  model: {lr: 0.0003}
findings: []
