sortie_layer(metrics USES record metric_rules)
