schema: 1
backend: sagemaker
name: pytorch-training-TIME-TAG
job:
  entry_point: train.py
  source_dir: src
  instance_count: 2
  distribution: torchrun
  vars: {lr: 0.0003}
  hyperparameters: {lr: 0.0003, out: /opt/ml/model/pytorch-training-TIME-TAG, sizes: null, note: null}
  inputs: {train: data}
  max_run: 5022
  role: arn:aws:iam::123456789012:role/training
  region: us-west-2
  instance_type: ml.g5.12xlarge
  framework_version: 2.5.1
  checkpoint_s3_uri: s3://lab/checkpoints/pytorch-training-TIME-TAG
  price_per_hour: 7
  max_cost: 20
  backend: sagemaker
  runner: toolkit
request:
  TrainingJobName: pytorch-training-TIME-TAG
  RoleArn: arn:aws:iam::123456789012:role/training
  AlgorithmSpecification: {TrainingImage: '763104351884.dkr.ecr.us-west-2.amazonaws.com/pytorch-training:2.5.1-gpu-py311',
    TrainingInputMode: File, EnableSageMakerMetricsTimeSeries: true}
  ResourceConfig: {InstanceType: ml.g5.12xlarge, InstanceCount: 2, VolumeSizeInGB: 30}
  StoppingCondition: {MaxRuntimeInSeconds: 5022}
  HyperParameters: {sagemaker_submit_directory: '"s3://sagemaker-us-west-2-123456789012/pytorch-training-TIME-TAG/source/sourcedir.tar.gz"',
    sagemaker_program: '"train.py"', sagemaker_container_log_level: '20', sagemaker_job_name: '"pytorch-training-TIME-TAG"',
    sagemaker_region: '"us-west-2"', sagemaker_torch_distributed_enabled: 'true', sagemaker_instance_type: '"ml.g5.12xlarge"',
    lr: '0.0003', out: '"/opt/ml/model/pytorch-training-TIME-TAG"', sizes: 'null', note: 'null'}
  InputDataConfig:
  - ChannelName: train
    DataSource:
      S3DataSource: {S3DataType: S3Prefix, S3Uri: 's3://sagemaker-us-west-2-123456789012/sortie-inputs/b0040f86d6b857cfa51ddd6274598929/',
        S3DataDistributionType: FullyReplicated}
  OutputDataConfig: {S3OutputPath: 's3://sagemaker-us-west-2-123456789012/'}
  CheckpointConfig: {S3Uri: 's3://lab/checkpoints/pytorch-training-TIME-TAG'}
  DebugHookConfig:
    S3OutputPath: s3://sagemaker-us-west-2-123456789012/
    CollectionConfigurations: []
  ProfilerConfig: {S3OutputPath: 's3://sagemaker-us-west-2-123456789012/', DisableProfiler: false}
runner: {name: toolkit, reason: the job asks for it}
node:
  count: 2
  image: 763104351884.dkr.ecr.us-west-2.amazonaws.com/pytorch-training:2.5.1-gpu-py311
  entry_point: train.py
  args: [--lr, '0.0003', --note, --out, /opt/ml/model/pytorch-training-TIME-TAG, --sizes]
  env: {}
bundle:
  files: [train.py]
  bytes: 18
  digest: b0253e5ae82e86fa2ae1050415a27ff1
estimate: {cost_per_hour: 14.0, max_cost: 19.996666666666666}
findings: []
