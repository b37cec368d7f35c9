# The container runtime of the Slurm bed's nodes.
name: sortie-apptainer
channels: [conda-forge]
dependencies:
  - apptainer
