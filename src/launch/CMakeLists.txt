sortie_layer(launch USES
  aws
  recipe
  report
  local
  sagemaker
  batch
  kubernetes
  slurm
)
sortie_embed(launch sortie::launch starter_job starter/job.yaml)
sortie_embed(launch sortie::launch starter_script starter/train.py)
