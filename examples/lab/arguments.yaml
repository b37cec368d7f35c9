run_name: ${job_name}
steps: 200
lr: 0.1
checkpoint_dir: ${paths.checkpoints}
