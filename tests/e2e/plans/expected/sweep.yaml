schema: 1
plans:
- schema: 1
  backend: local
  name: train-TIME-TAG
  job:
    entry_point: train.py
    source_dir: src
    instance_count: 1
    distribution: torchrun
    vars: {lr: 1}
    hyperparameters:
      lr: 1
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
    args: [--lr, '1', --note, it's $HOME, --out, /TEST/sortie-home/runs/RUN/model/train-TIME-TAG, --sizes, '[1, 2]']
    env: {RANK_OF_NODE: '${node.rank}'}
  bundle:
    files: [train.py]
    bytes: 18
    digest: b0253e5ae82e86fa2ae1050415a27ff1
  findings: []
  varied: {vars.lr: 1}
- schema: 1
  backend: local
  name: train-TIME-TAG
  job:
    entry_point: train.py
    source_dir: src
    instance_count: 1
    distribution: torchrun
    vars: {lr: 2}
    hyperparameters:
      lr: 2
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
    args: [--lr, '2', --note, it's $HOME, --out, /TEST/sortie-home/runs/RUN/model/train-TIME-TAG, --sizes, '[1, 2]']
    env: {RANK_OF_NODE: '${node.rank}'}
  bundle:
    files: [train.py]
    bytes: 18
    digest: b0253e5ae82e86fa2ae1050415a27ff1
  findings: []
  varied: {vars.lr: 2}
findings:
- {severity: note, code: campaign.needs-launcher, key: sweep.max_parallel, message: 'this needs a Sortie process, which stays
    in the background on this machine until every job has started', file: null, line: null, column: null, hint: 'if it dies,
    jobs that were sent run on, and `sortie resume RUN` takes up the rest'}
