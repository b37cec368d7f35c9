sortie_layer(runs USES prepare report)
