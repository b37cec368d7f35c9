targets:
  lab:
    backend: slurm
    slurm: {partition: gpu}
