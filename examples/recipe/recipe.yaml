run:
  name: spirals
  results_dir: ${base_results_dir}/${.name}
  model_dir: ${.results_dir}
trainer:
  num_nodes: 2
  devices: 1
  world_size: ${multiply:${.num_nodes},${.devices}}
  epochs: 30
data:
  train_samples: 1000
  test_samples: 200
  samples: ${add:${.train_samples},${.test_samples}}
  global_batch_size: 128
  micro_batch_size: ${divide_floor:${.global_batch_size},${trainer.world_size}}
  steps_per_epoch: ${divide_ceil:${.train_samples},${.global_batch_size}}
model:
  hidden_size: 64
  lr: 1e-2
