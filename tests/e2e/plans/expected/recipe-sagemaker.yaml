schema: 1
backend: sagemaker
name: tiny-TIME-TAG
job:
  training_recipe:
    run: {name: tiny, out: '${paths.model}'}
    trainer: {num_nodes: 2}
    model: {lr: '${vars.lr}'}
  entry_point: train.py
  source_dir: src
  vars: {lr: 0.0003}
  backend: sagemaker
  role: arn:aws:iam::123456789012:role/training
  region: us-west-2
  instance_type: ml.g5.12xlarge
  framework_version: 2.5.1
  checkpoint_s3_uri: s3://lab/checkpoints/tiny-TIME-TAG
  price_per_hour: 7
  max_cost: 20
  distribution: torchrun
  hyperparameters: {config-path: ., config-name: recipe.yaml}
  base_job_name: tiny
  instance_count: 2
  max_run: 5022
request:
  TrainingJobName: tiny-TIME-TAG
  RoleArn: arn:aws:iam::123456789012:role/training
  AlgorithmSpecification: {TrainingImage: '763104351884.dkr.ecr.us-west-2.amazonaws.com/pytorch-training:2.5.1-gpu-py311',
    TrainingInputMode: File, EnableSageMakerMetricsTimeSeries: true}
  ResourceConfig: {InstanceType: ml.g5.12xlarge, InstanceCount: 2, VolumeSizeInGB: 30}
  StoppingCondition: {MaxRuntimeInSeconds: 5022}
  HyperParameters: {sagemaker_submit_directory: '"s3://sagemaker-us-west-2-123456789012/tiny-TIME-TAG/source/sourcedir.tar.gz"',
    sagemaker_program: '"train.py"', sagemaker_container_log_level: '20', sagemaker_job_name: '"tiny-TIME-TAG"', sagemaker_region: '"us-west-2"',
    sagemaker_torch_distributed_enabled: 'true', sagemaker_instance_type: '"ml.g5.12xlarge"', config-path: '"."', config-name: '"recipe.yaml"'}
  OutputDataConfig: {S3OutputPath: 's3://sagemaker-us-west-2-123456789012/'}
  CheckpointConfig: {S3Uri: 's3://lab/checkpoints/tiny-TIME-TAG'}
  ProfilerConfig: {DisableProfiler: true}
runner: {name: toolkit, reason: it runs this job unchanged}
node:
  count: 2
  image: 763104351884.dkr.ecr.us-west-2.amazonaws.com/pytorch-training:2.5.1-gpu-py311
  entry_point: train.py
  args: [--config-name, recipe.yaml, --config-path, .]
  env: {}
bundle:
  files: [recipe.yaml, train.py]
  bytes: 101
  digest: 6604b34898447b3c5672cff0f23ee452
recipe:
  run: {name: tiny, out: /opt/ml/model}
  trainer: {num_nodes: 2}
  model: {lr: 0.0003}
estimate: {cost_per_hour: 14.0, max_cost: 19.996666666666666}
findings: []
