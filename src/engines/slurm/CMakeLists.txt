sortie_layer(slurm USES engines staging)
foreach(script profile login attempt node docker apptainer)
  sortie_embed(slurm sortie::slurm ${script}_script shell/${script}.sh)
endforeach()
