sortie_layer(hyperpod USES recipe aws slurm)
