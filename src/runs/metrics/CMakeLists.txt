sortie_layer(metrics USES engines metric_rules)
