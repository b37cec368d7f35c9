targets:
  containers: {image_uri: "pytorch:2.5", local: {container: true, engine: docker, gpus: [0, 1]}}
  sagemaker: &sagemaker
    role: arn:aws:iam::123456789012:role/training
    region: us-west-2
    instance_type: ml.g5.12xlarge
    framework_version: 2.5.1
    checkpoint_s3_uri: s3://lab/checkpoints/${job_name}
    price_per_hour: 7
    max_cost: 20
  toolkit: {<<: *sagemaker, backend: sagemaker, runner: toolkit, secrets: null, environment: null, hyperparameters: {sizes: null, note: null}}
  batch: {<<: *sagemaker, queue: training}
  slurm: {setup: [module load cuda], slurm: {partition: gpu, gpus_per_node: 8, time: 1h}}
  ssh: {backend: slurm, image_uri: "pytorch:2.5", slurm: {host: login, container: docker}}
  kubernetes: &kubernetes
    image_uri: pytorch:2.5
    instance_type: ml.p5.48xlarge
    kubernetes: {storage: {claim: fsx}}
  pytorchjob: {<<: *kubernetes, backend: kubernetes, region: us-west-2, kubernetes: {kind: PyTorchJob, storage: "s3://lab/runs"}}
