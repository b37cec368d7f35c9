sortie_layer(slurm USES engines staging)
foreach(script login attempt node docker)
  sortie_embed(slurm sortie::slurm ${script}_script shell/${script}.sh)
endforeach()
