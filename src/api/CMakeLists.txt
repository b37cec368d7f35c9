sortie_layer(api USES runs)
sortie_embed(api sortie::api starter_job starter/job.yaml)
sortie_embed(api sortie::api starter_script starter/train.py)
