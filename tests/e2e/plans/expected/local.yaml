schema: 1
backend: local
name: train-TIME-TAG
job:
  entry_point: train.py
  source_dir: src
  instance_count: 2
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
  variables: {SORTIE_HOSTS: 'algo-1,algo-2', SORTIE_NODE_RANK: '0', SORTIE_NUM_GPUS: '0', SORTIE_CPU_SHARERS: '2', SORTIE_MASTER_ADDR: 127.0.0.1,
    SORTIE_NETWORK_INTERFACE: lo}
- host: algo-2
  argv: [python3, /TEST/sortie-home/runs/RUN/launch/runner.pyz, --supervise, /TEST/sortie-home/runs/RUN/launch/node.json]
  variables: {SORTIE_HOSTS: 'algo-1,algo-2', SORTIE_NODE_RANK: '1', SORTIE_NUM_GPUS: '0', SORTIE_CPU_SHARERS: '2', SORTIE_MASTER_ADDR: 127.0.0.1,
    SORTIE_NETWORK_INTERFACE: lo}
node:
  count: 2
  image: null
  entry_point: train.py
  args: [--lr, '0.0003', --note, it's $HOME, --out, /TEST/sortie-home/runs/RUN/model/train-TIME-TAG, --sizes, '[1, 2]']
  env: {RANK_OF_NODE: '${node.rank}'}
bundle:
  files: [train.py]
  bytes: 18
  digest: b0253e5ae82e86fa2ae1050415a27ff1
findings: []
