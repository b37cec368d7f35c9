sortie_layer(slurm USES backend staging image)
foreach(script login attempt node docker)
  sortie_embed(slurm sortie::slurm ${script}_script shell/${script}.sh)
endforeach()
